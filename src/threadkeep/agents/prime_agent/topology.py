"""Judging Prime Agent's claims of kinship. An edge stands only if everything that names it agrees."""

import posixpath
import re
from collections import Counter
from typing import Literal

from threadkeep.agents.prime_agent.profile import ARTIFACTS, REGISTRY, ProfileFiles, TranscriptHead
from threadkeep.base.model import DEPTH_LIMIT, Json, Relation
from threadkeep.formats.values import string
from threadkeep.tuples import NamedTuple

# History is a true edge that grants no reach: its child was deleted or never recorded.
# An orphan's parent is no longer on disk.
Verdict = Literal["live", "history", "orphan", "rejected"]

_CHILD_ID = re.compile(r"sub-[0-9a-f]{8}")
_STATUSES = ("running", "completed", "deleted")


class Node(NamedTuple):
    id: str
    path: str
    transcript: TranscriptHead
    relation: Relation
    parent: str | None
    depth: int
    name: str | None
    verdict: Verdict


class _Spawn(NamedTuple):
    """What a registry or the ledger last said about a child."""

    child_id: Json
    parent_path: Json
    parent_id: Json
    depth: Json
    name: str | None
    is_deleted: bool
    registry: str | None = None


class Topology:
    """`nodes` and `faults` are by relative path."""

    def __init__(self, files: ProfileFiles) -> None:
        self._files = files
        self.faults = dict(files.faults)
        self.nodes: dict[str, Node] = {}
        self._bases = {files.base}
        self._spawns: dict[str, list[_Spawn]] = {}
        self._read_registries()
        self._read_ledger()
        self._longest_first = sorted(self._bases, key=len, reverse=True)
        headers = (found.header for found in (*files.roots.values(), *files.children.values()))
        self._uses = Counter(string(header.get("id")) for header in headers if header)
        self._root_names = {_name(path): path for path in files.roots}
        self._owners: dict[str, Node] = {}  # By the folder that holds their children.
        for path, transcript in files.roots.items():
            self._add_root(path, transcript)
        self._reject_fork_cycles()
        for path in sorted(files.children, key=lambda path: path.count("/")):
            self._add_child(path, files.children[path])

    def _place_of_child(self, claimed: Json, source: str) -> str | None:
        """A copied profile still names its old place. A path that fits a file here reveals that place."""
        base, found, rest = str(claimed).partition(f"/{ARTIFACTS}/")
        path = f"{ARTIFACTS}/{rest}"
        if found and claimed.startswith("/") and posixpath.normpath(claimed) == claimed:
            if path in self._files.children:
                self._bases.add(base)
            return path
        self.faults[source] = "names a child outside the profile"
        return None

    def _read_registries(self) -> None:
        for source, records in self._files.registries.items():
            latest = {}
            for record in records:
                is_known = record.get("type") == "rlm_subagent" and record.get("status") in _STATUSES
                child_id, file = string(record.get("childId")) or "", string(record.get("sessionFile"))
                if (
                    is_known
                    and file
                    and (_CHILD_ID.fullmatch(child_id) or _name(file) == f"{child_id}.jsonl")
                ):
                    latest[record["childId"]] = record
                else:
                    self.faults[source] = "has a record that is not a sub-agent's"
            for child_id, record in latest.items():
                if path := self._place_of_child(record["sessionFile"], source):
                    claims = (
                        record.get(name) for name in ("parentSessionFile", "parentSessionId", "rlmDepth")
                    )
                    name, is_deleted = string(record.get("sessionName")), record["status"] == "deleted"
                    self._spawns.setdefault(path, []).append(
                        _Spawn._make((child_id, *claims, name, is_deleted, source))
                    )

    def _read_ledger(self) -> None:
        latest: dict[tuple[str, str], _Spawn] = {}
        for record in self._files.ledger:
            operation = record.get("op")
            if record.get("v") != 1:
                self.faults["rlm-ledger"] = "has a record of an unknown version"
            elif operation == "meta":
                self._bases.add(_folder(str(record.get("sessionsDir"))))
            elif operation in ("spawn", "rename", "delete") and (
                path := self._place_of_child(record.get("child"), "rlm-ledger")
            ):
                key, name = (path, str(record.get("childId"))), string(record.get("name"))
                if operation == "spawn":
                    latest[key] = _Spawn(
                        key[1], record.get("parent"), None, record.get("depth") or -1, name, False
                    )
                elif operation == "delete":
                    latest[key] = latest.get(key, _Spawn(key[1], None, None, None, None, True))._replace(
                        is_deleted=True
                    )
                elif key in latest:
                    latest[key] = latest[key]._replace(name=name)
        for (path, _), spawn in latest.items():
            self._spawns.setdefault(path, []).append(spawn)

    def _resolve(self, claimed: Json, beside: str) -> str | None:
        """The relative path that a claim names, or None if it leads out of the profile."""
        claimed = str(claimed)
        path = posixpath.normpath(
            claimed if claimed[:1] == "/" else f"{self._files.base}/{_folder(beside)}/{claimed}"
        )
        for base in self._longest_first:
            if path.startswith(f"{base}/"):
                return path[len(base) + 1 :]
        # With no record to say where a copied profile was, the same layout has to do.
        for folder in (ARTIFACTS, self._files.sessions):
            within = f"{folder}/{path.partition(f'/{folder}/')[2]}"
            if (
                len(self._bases) == 1
                and not self._spawns
                and (within in self._files.roots or within in self._files.children)
            ):
                return within
        return None

    def _add(self, node: Node, fault: str | None) -> Node:
        if fault:
            self.faults.setdefault(node.path, fault)
            node = node._replace(parent=None, verdict="rejected")
        self.nodes[node.path] = node
        return node

    def _header_fault(self, header: Json) -> str | None:
        if not string(header.get("id")):
            return "has a header without an id"
        if self._uses[header["id"]] > 1:
            return f"shares its id {header['id']} with another file"
        for name, least in (("rlmDepth", 0), ("version", 1)):
            if name in header and (type(header[name]) is not int or header[name] < least):
                return f"has an impossible {name}"
        return (
            "has an empty parentSession"
            if "parentSession" in header and not string(header["parentSession"])
            else None
        )

    def _add_root(self, path: str, transcript: TranscriptHead) -> None:
        if (header := transcript.header) is None:
            return
        fault, claimed, source = self._header_fault(header), header.get("parentSession"), None
        if claimed and not fault:
            place = self._resolve(claimed, path)
            if place is None or not place.startswith(f"{self._files.sessions}/"):
                fault = "names a parent outside the sessions folder"
            elif found := self._files.roots.get(self._root_names.get(_name(place), "")):
                source = string(found.header and found.header.get("id"))
        elif header.get("rlmDepth"):
            fault = fault or "has a depth but no parent"
        node = Node(
            str(header.get("id") or ""),
            path,
            transcript,
            "fork" if claimed else "root",
            source,
            0,
            None,
            "live",
        )
        self._owners[f"{ARTIFACTS}/{node.id}"] = self._add(node, fault)

    def _reject_fork_cycles(self) -> None:
        sources = {node.id: node.parent for node in self.nodes.values() if node.parent}
        for node in [node for node in self.nodes.values() if node.parent]:
            above, seen = node.parent, set()
            while above and above != node.id and above not in seen:
                seen.add(above)
                above = sources.get(above)
            if above == node.id:
                self._owners[f"{ARTIFACTS}/{node.id}"] = self._add(node, "is its own ancestor")

    def _add_child(self, path: str, transcript: TranscriptHead) -> None:
        if (header := transcript.header) is None:
            return
        folder = _folder(path)
        parent, spawns = self._owners.get(_folder(folder)), self._spawns.get(path, [])
        name = next((spawn.name for spawn in reversed(spawns) if spawn.name), None)
        is_live = (
            spawns and not any(spawn.is_deleted for spawn in spawns) and parent and parent.verdict == "live"
        )
        verdict: Verdict = "live" if is_live else "history" if parent else "orphan"
        depth = parent.depth + 1 if parent else path.count("/sub-")
        node = Node(
            str(header.get("id") or ""),
            path,
            transcript,
            "subagent",
            parent and parent.id,
            depth,
            name,
            verdict,
        )
        fault = self._header_fault(header)
        if not fault and _name(path) != f"{node.id}.jsonl":
            fault = "is not named after the id in its header"
        node = self._add(node, fault or self._edge_fault(node, parent, spawns))
        if folder not in self._owners or node.verdict == "live":
            self._owners[folder] = node

    def _edge_fault(self, child: Node, parent: Node | None, spawns: list[_Spawn]) -> str | None:
        header = child.transcript.header
        claimed = self._resolve(header["parentSession"], child.path) if "parentSession" in header else None
        if claimed is None:
            return "names no parent inside the profile"
        if parent is None:
            return "lies apart from the parent that it names" if claimed in self.nodes else None
        if child.depth > DEPTH_LIMIT:
            return f"is nested more than the limit of {DEPTH_LIMIT} levels"
        if not self._is_at(parent, claimed) or header.get("parentSessionId", parent.id) != parent.id:
            return f"lies under {parent.id} but names another parent"
        if header.get("rlmDepth", child.depth) != child.depth:
            return f"claims depth {header['rlmDepth']}, but lies at depth {child.depth}"
        above = f"{_folder(_folder(parent.path))}/" if parent.depth else ""
        registry = f"{above}{ARTIFACTS}/{parent.id}/{REGISTRY}"
        for spawn in spawns:
            if spawn.child_id != child.path.split("/")[-2]:
                return "is recorded under another child's id"
            by_path = spawn.parent_path is None or self._is_at(
                parent, self._resolve(spawn.parent_path, child.path)
            )
            if (
                not by_path
                or spawn.parent_id not in (None, parent.id)
                or spawn.registry not in (None, registry)
            ):
                return f"lies under {parent.id} but is recorded under another parent"
            if spawn.depth not in (None, 0, child.depth):
                return f"is recorded at depth {spawn.depth}, but lies at depth {child.depth}"
        return None

    def _is_at(self, node: Node, path: str | None) -> bool:
        """Start-up moves an early release's roots out of their folders, but leaves the claims."""
        if path and node.depth == 0 and path.startswith(f"{self._files.sessions}/--"):
            return _name(path) == _name(node.path)
        return path == node.path


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _name(path: str) -> str:
    return path.rpartition("/")[2]
