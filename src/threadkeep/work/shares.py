"""Summing up many edits by the request that they were made for."""

from collections.abc import Hashable, Iterable

from threadkeep.archive.messages import Row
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
    groups: dict[Hashable, list[EditShare]] = {}
    for share in shares:
        groups.setdefault(_request(history, share.call.row), []).append(share)
    findings = [
        _finding(sorted(group, key=lambda share: (-len(share.lines), share.call.order)))
        for group in groups.values()
    ]
    return sorted(findings, key=lambda finding: (len(finding.lines), finding.call.order), reverse=True)


def _request(history: History, row: Row) -> Hashable:
    if told := history.shared.attribution(row):
        return row.session, told.request and told.request.ref
    return request_of(history, row)


def _finding(group: list[EditShare]) -> Finding:
    paths = list(dict.fromkeys(share.path for share in group))
    edits = count_text(len({share.call.row.id for share in group}), "edit")
    evidence = f"{edits} of {len(paths)} files" if len(paths) > 1 else edits
    return Finding(group[0].call, evidence, paths, [line for share in group for line in share.lines])
