"""Recognising the messages that a compaction writes again, under new ids.

They follow its summary directly, in their old order, with no other kind of record between them.
"""

from threadkeep.base.model import Json
from threadkeep.formats.copies import text_key
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import blocks, mapping

_REMEMBERED = 1000


def begin(session: Summary) -> None:
    """Note a summary. What came before it may now come again."""
    session.state["may_repeat"] = session.state.get("said", [])


def end(session: Summary) -> None:
    session.state.pop("may_repeat", None)


def is_copy(session: Summary, message: Json, words: str) -> bool:
    """Whether a message is one of them. Any other is noted, for the next compaction."""
    keys, earlier = _keys(message, words), session.state.get("may_repeat", [])
    # Only a live reply has counts.
    if keys and not message.get("tokens") and all(key in earlier for key in keys):
        session.state["may_repeat"] = earlier[max(map(earlier.index, keys)) + 1 :]
        return True
    if keys:
        end(session)
        name, said = text_key(str(message.get("id"))), session.state.get("said", [])
        # A message is written again as it grows.
        noted = session.state.get("latest", [None])
        known = noted[1:] if noted[0] == name and "id" in message else []
        session.state["said"] = [*said, *(key for key in keys if key not in known)][-_REMEMBERED:]
        session.state["latest"] = [name, *keys]
    return False


def _keys(message: Json, words: str) -> list[str]:
    """What a copy shares with its source. A result is known by its call, since the copy may be cut short."""
    content = blocks(message.get("content"))
    calls = message.get("toolCalls") or [part["functionCall"] for part in content if "functionCall" in part]
    results = [mapping(part["functionResponse"]) for part in content if "functionResponse" in part]
    named = (
        *([f"{message['type']} {words}"] if words else []),
        *(f"call {call.get('id') or call}" for call in calls),
        *(f"result {result.get('id') or result}" for result in results),
    )
    return [text_key(name) for name in named]
