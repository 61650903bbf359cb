"""ChatGPT's data export. Every branch is read, since an edited prompt leaves the old one behind."""

from collections.abc import Iterator

from threadkeep.agents.chatgpt import reader
from threadkeep.base.model import Json
from threadkeep.formats.copies import with_repeats_numbered
from threadkeep.formats.spec import Export, Layout, Spec
from threadkeep.formats.values import content_id, string


def _split(conversation: dict[str, Json]) -> tuple[str, list[Json]]:
    nodes = conversation["mapping"] or {}
    name = string(conversation.get("conversation_id") or conversation.get("id")) or content_id([nodes])
    messages = (node["message"] for node in _in_tree_order(nodes) if node.get("message"))
    return name, list(with_repeats_numbered(messages, "id"))


def _in_tree_order(nodes: dict[str, Json]) -> Iterator[Json]:
    left = dict(nodes)
    pending = [name for name, node in nodes.items() if node.get("parent") not in nodes][::-1]
    while pending:
        if node := left.pop(pending.pop(), None):
            pending += reversed(node.get("children") or [])
            yield node
    yield from left.values()


SPEC = Spec(
    title="ChatGPT",
    version=2,
    read=reader.read,
    layout=Layout(said=("message",), times=("create_time",)),
    export=Export("mapping", _split),
)
