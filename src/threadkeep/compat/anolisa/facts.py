"""Filing a session's facts, each as a Markdown file and as a line of the ledger."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from threadkeep.base.model import Json
from threadkeep.compat.anolisa import page
from threadkeep.compat.anolisa.catalog import FACT_LEDGER
from threadkeep.compat.anolisa.config import ConsolidationConfig
from threadkeep.compat.anolisa.errors import Missing, ToolFailure
from threadkeep.compat.anolisa.page import Fields, Page
from threadkeep.compat.anolisa.rules import Fact
from threadkeep.compat.anolisa.search import Finder
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import new_id, now, one_line
from threadkeep.notes import front_matter

_COMPARED_LENGTH = 100
_MOST_COMPARED, _MOST_SUPERSEDED = 20, 5


def file_facts(
    tree: FileTree, finder: Finder | None, config: ConsolidationConfig, session: str, facts: list[Fact]
) -> int:
    """File those that are new, and return how many. Each run rereads the whole log."""
    filed = {
        record.get("content") for _, record in _ledger(tree, session) if record.get("session_id") == session
    }
    new = [fact for fact in facts if fact.content not in filed]
    # A server that is ending has no time to wait for the index.
    compares = finder is not None and finder.is_ready and config.conflict_detection
    rivals = [_rivals(tree, finder, config, session, fact) if finder and compares else [] for fact in new]
    lines = []
    for fact, older in zip(new, rivals, strict=True):
        id, time, confidence = new_id(), now(), round(fact.confidence, 3)
        known = {"id": id, "session_id": session, "category": fact.category, "title": one_line(fact.title)}
        known["source_tool"] = fact.source_tool
        fields: Fields = {**known, "source": "auto-consolidation"}
        if fact.related_paths:
            fields["related_paths"] = list(map(page.quoted, fact.related_paths))
        fields |= {"created_at": time, "confidence": str(confidence)}
        tree.write(_path(fact.category, id), page.render(fields, fact.content))
        for rival in older:
            tree.write(rival.path, front_matter.join(f"{rival.head}superseded_by: {id}\n", rival.rest), True)
        more = {"content": fact.content, "related_paths": fact.related_paths, "confidence": confidence}
        record = {**known, **more, "created_at": time, "token_estimate": tokens_in(fact.content)}
        lines.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
    if lines:
        tree.append(FACT_LEDGER, "".join(lines).encode(), as_line=True)
    return len(new)


def strike(tree: FileTree, paths: Collection[str]) -> None:
    """Take forgotten facts out of the ledger."""
    if any(path.startswith("facts/") for path in paths) and tree.find(FACT_LEDGER):
        kept = (line for line, one in _ledger(tree) if _path(one.get("category"), one.get("id")) not in paths)
        tree.write(FACT_LEDGER, b"".join(kept), overwrite=True, keeps_version=False)


def tokens_in(text: str) -> int:
    """A rough count of tokens: four ASCII characters make one, and so does any other."""
    plain = len(text.encode("ascii", "ignore"))
    return len(text) - plain + plain // 4


def _path(category: object, id: object) -> str:
    return f"facts/{category}/{id}.md"


def _ledger(tree: FileTree, mention: str = "") -> Iterator[tuple[bytes, dict[str, Json]]]:
    """The lines that have `mention`, each with what it says. A damaged one says nothing."""
    wanted = json.dumps(mention, ensure_ascii=False)[1:-1].encode()
    with suppress(Missing), tree.opened(FACT_LEDGER) as file:
        for line in file:
            if wanted in line:
                record = None
                with suppress(ValueError):
                    record = json.loads(line)
                yield line, record if isinstance(record, dict) else {}


def _rivals(
    tree: FileTree, finder: Finder, config: ConsolidationConfig, session: str, fact: Fact
) -> list[Page]:
    """The facts that this one supersedes. All share their wording, so a high score is not enough."""
    folder, text = f"facts/{fact.category}/", f"{fact.title} {fact.content[:_COMPARED_LENGTH]}"
    asked = f"{session} {text}" if fact.category == "summary" else text
    in_scope = finder.in_scope()
    similar = finder.similar(
        asked, lambda entry: entry.path.startswith(folder) and in_scope(entry), _MOST_COMPARED
    )
    pages = (_read(tree, path) for path, score in similar if -score <= config.conflict_bm25_threshold)
    rivals = (old for old in pages if old.head and not old.is_superseded and _replaces(fact, session, old))
    return list(islice(rivals, _MOST_SUPERSEDED))


def _read(tree: FileTree, path: str) -> Page:
    with suppress(ToolFailure, OSError):
        return page.parse(path, tree.text(path))
    return page.parse(path, "")


def _replaces(fact: Fact, session: str, old: Page) -> bool:
    if fact.category == "summary":
        return old.value("session_id") == session
    if fact.related_paths and old.value("source_tool") == fact.source_tool:
        paths = old.items("related_paths")
        return bool(paths) and set(paths) <= set(fact.related_paths)
    return old.body == fact.content
