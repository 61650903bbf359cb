"""Finding Zed's database. The module that opens it loads only when it has changed."""

from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Contents, Rows
from threadkeep.fs.places import app_folders


def find(scan: Scan) -> None:
    holders = (scan.variable("FLATPAK_XDG_DATA_HOME"), *app_folders(scan.home, scan.env))
    apps = (f"{holder}/{name}" for holder in holders if holder for name in ("zed", "Zed"))
    for folder in scan.folders(".var/app/dev.zed.Zed/data/zed", *apps):
        scan.database(f"{folder}/threads/threads.db", Collection(_extract, holds_transcripts=True))


def _extract(path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    from threadkeep.agents.zed.database import extract

    return extract(path, cursor)
