"""Summing up many edits by the request that they were made for."""

from collections.abc import Iterable

from threadkeep.base.model import count_text
from threadkeep.tuples import NamedTuple
from threadkeep.work.attribution import Finding
from threadkeep.work.history import History, RecordedCall
from threadkeep.work.requests import request_of


class EditShare(NamedTuple):
    """The lines in question that one edit wrote, if any."""

    call: RecordedCall
    path: str
    lines: list[str]


def by_request(history: History, shares: Iterable[EditShare]) -> list[Finding]:
    """A finding for each request, the one with most lines first, then the latest.

    Each names the request's largest edit. The caller ends its evidence, such as "3 edits of 2 files".
    """
    groups: dict[int, list[EditShare]] = {}
    for share in shares:
        groups.setdefault(request_of(history, share.call.row), []).append(share)
    findings = [
        _finding(sorted(group, key=lambda share: (-len(share.lines), share.call.order)))
        for group in groups.values()
    ]
    return sorted(findings, key=lambda finding: (len(finding.lines), finding.call.order), reverse=True)


def _finding(group: list[EditShare]) -> Finding:
    paths = list(dict.fromkeys(share.path for share in group))
    edits = count_text(len({share.call.row.id for share in group}), "edit")
    evidence = f"{edits} of {len(paths)} files" if len(paths) > 1 else edits
    return Finding(group[0].call, evidence, paths, [line for share in group for line in share.lines])
