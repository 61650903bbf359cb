"""What a search finds for a question, and which of an answer's sources are real."""

import re
from itertools import zip_longest

from threadkeep.base.model import NOTE_PREFIX, Hit, Results
from threadkeep.fs.encoding import clipped
from threadkeep.librarian.concepts import Concept, Concepts
from threadkeep.librarian.ranking import ranked
from threadkeep.librarian.scoped_history import MESSAGE_REF, ScopedHistory, opening
from threadkeep.notes.markdown import one_line
from threadkeep.search.query import QUERY_LIMIT

CITATION = MESSAGE_REF + r"|(?<![\w/:.~-])(?:note:)?/[^\s,;()\[\]<>`'\"*]{1,500}?\.md\b"


def gather(concepts: Concepts, history: ScopedHistory | None, question: str, limit: int) -> Results[Hit]:
    """Hits among concepts and history, by turns, as their scores cannot be compared."""
    query = clipped(question, QUERY_LIMIT)
    found = [_hit(*each) for each in ranked(concepts, query, limit)]
    recalled = history.hits(query, limit) if history else Results[Hit]()
    others = (_as_concept(concepts, hit) for hit in recalled)
    hits: dict[str, Hit] = {}
    for hit in filter(None, (hit for pair in zip_longest(found, others) for hit in pair)):
        hits.setdefault(hit.ref, hit)
    return Results(list(hits.values())[:limit], [*concepts.warnings(), *recalled.warnings])


def quoted(hits: list[Hit]) -> str:
    return "\n\n".join(f"{one_line(' | '.join(_origin(hit)))}\n> {one_line(hit.snippet)}" for hit in hits)


def sources(concepts: Concepts, history: ScopedHistory | None, answer: str) -> Results[Hit]:
    """What an answer cites, with a warning for each that is missing. Prose may name any file."""
    _, has_list, listed = answer.rpartition("Sources:")
    named = [concept.path for concept in concepts if " " in concept.path and concept.path in answer]
    rest = re.sub("|".join(map(re.escape, named)), "", answer) if named else answer
    found: Results[Hit] = Results()
    for ref in dict.fromkeys([*named, *re.findall(CITATION, rest)]):
        if concept := concepts.by_path.get(ref):
            found.append(_hit(concept, 0, opening(concept.text)))
        elif history and not ref.startswith("/") and (hit := history.cited(ref)):
            found.append(_as_concept(concepts, hit))
        elif not ref.startswith("/") or (has_list and ref in listed):
            found.warnings.append(f"The answer cites {ref}, which does not exist.")
    return found


def _hit(concept: Concept, score: float, snippet: str) -> Hit:
    note = concept.note
    return Hit(
        kind="note",
        ref=note.path,
        session=note.path,
        client="note",
        project=note.project,
        role="assistant" if note.session else "user",
        time=note.time,
        snippet=snippet,
        score=score,
        title=concept.title or concept.name,
        root=None,
    )


def _as_concept(concepts: Concepts, hit: Hit) -> Hit:
    """A hit of history, with its path for its ref if it is one of these concepts."""
    is_concept = hit.kind == "note" and not concepts.settings.guest_bundle
    return hit._replace(ref=hit.ref.removeprefix(NOTE_PREFIX)) if is_concept else hit


def _origin(hit: Hit) -> list[str]:
    if hit.kind == "note":
        return [hit.ref, f"{hit.time:%Y-%m-%d}", hit.title or ""]
    return [
        hit.ref,
        f"{hit.time:%Y-%m-%d %H:%M} UTC",
        hit.role,
        f"{hit.client} in {hit.project or 'no project'}",
    ]
