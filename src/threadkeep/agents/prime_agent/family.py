"""Prime Agent's family rules, over every sessions folder that it has."""

import os

from threadkeep.agents.prime_agent.discovery import find_folders
from threadkeep.agents.prime_agent.profile import ProfileFiles
from threadkeep.agents.prime_agent.topology import Node, Topology
from threadkeep.base.model import Gap
from threadkeep.formats.family import Ruling, Walk
from threadkeep.formats.scan import Scan
from threadkeep.formats.values import string, timestamp
from threadkeep.fs.encoding import well_formed

_REJECTED_REMEDY = "It takes no part in a family until that is put right"


class PrimeRules:
    def __init__(self) -> None:
        self._profiles: dict[str, ProfileFiles] = {}
        self._last = Walk()

    def walk(self, scans: list[Scan]) -> Walk:
        found = (os.path.realpath(folder) for scan in scans for folder in find_folders(scan)[1])
        profiles = {folder: self._profile(folder) for folder in dict.fromkeys(found) if os.path.isdir(folder)}
        if profiles != self._profiles:
            self._profiles, self._last = profiles, _judge(list(profiles.values()))
        return self._last

    def _profile(self, folder: str) -> ProfileFiles:
        known = self._profiles.get(folder)
        return known if known and known.is_current() else ProfileFiles(folder, known)


def _judge(profiles: list[ProfileFiles]) -> Walk:
    rulings: dict[str, Ruling] = {}
    faults = []
    for files in profiles:
        topology = Topology(files)
        for node in topology.nodes.values():
            # A backup repeats ids. The first folder that has one is the agent's own.
            if node.id and node.id not in rulings:
                rulings[node.id] = _ruling(files, node)
        for path, cause in sorted(topology.faults.items()):
            faults.append(Gap("prime-agent", f"{files.base}/{path}", cause, _REJECTED_REMEDY))
    return Walk(list(rulings.values()), faults)


def _ruling(files: ProfileFiles, node: Node) -> Ruling:
    header, modified = node.transcript.header, node.transcript.modified_ms
    return Ruling(
        id=well_formed(node.id),
        path=f"{files.base}/{node.path}",
        cwd=string(header.get("cwd")),
        started=timestamp(header.get("timestamp")) or modified,
        updated=modified,
        name=node.name,
        relation=node.relation,
        parent=node.parent,
        depth=node.depth,
        namespace=f"{files.base}/{files.sessions}",
        has_reach=node.verdict == "live",
        is_rejected=node.verdict == "rejected",
    )
