"""VS Code and the editors built on it, in whose `User` folder an extension keeps its history."""

from collections.abc import Mapping

from threadkeep.agents.signs import EDITOR_SERVERS, EDITORS
from threadkeep.base.model import Json
from threadkeep.formats.values import mapping, read_settings, string
from threadkeep.fs.paths import native, resolved
from threadkeep.fs.places import app_folders


def editor_folders(home: str, env: Mapping[str, str]) -> list[str]:
    """The `User` folders of all these editors, and of their servers. They need not exist."""
    local = (f"{folder}/{editor}/User" for folder in app_folders(home, env) for editor in EDITORS)
    return [*local, *(f"{home}/{server}/data/User" for server in EDITOR_SERVERS if home)]


def folder_of_uri(uri: Json) -> str | None:
    """The path in a URI such as `file:///c%3A/shop` or `vscode-remote://wsl%2BUbuntu/srv/shop`."""
    from urllib.parse import unquote, urlsplit

    if not (text := string(uri)):
        return None
    if "://" not in text:
        return text
    parts = urlsplit(text)
    path = unquote(parts.path)
    if parts.scheme == "file" and parts.netloc:
        return native(f"//{unquote(parts.netloc)}{path}")
    return (path[1:] if path[2:3] == ":" else path) or None


def workspace_folder(storage: str) -> str | None:
    """The folder that one of an editor's `workspaceStorage` folders is for, or that of its workspace file."""
    described = read_settings(f"{storage}/workspace.json")
    if folder := folder_of_uri(described.get("folder")):
        return folder
    folder, _, name = (file := folder_of_uri(described.get("workspace")) or "").rpartition("/")
    if name != "workspace.json":
        return folder or None
    # A workspace that was never saved has its file among the editor's own.
    listed = read_settings(file).get("folders")
    first = mapping(listed[0]) if isinstance(listed, list) and listed else {}
    path = folder_of_uri(first.get("uri") or first.get("path"))
    return resolved(path, folder) if path else None


def path_of(uri: Json) -> str | None:
    """The path of a URI as the editor stores one, or of a place in a file."""
    fields = mapping(uri)
    path = string(mapping(fields.get("uri", fields)).get("path"))
    return path and (path[1:] if path[2:3] == ":" else path)
