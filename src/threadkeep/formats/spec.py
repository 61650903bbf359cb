"""An agent's spec: all that the rest of threadkeep may ask about it."""

from __future__ import annotations  # A hook loads a spec, and none of the types of reading.

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from threadkeep.base.model import Json, Session
from threadkeep.formats.failures import FailedCommand, reported_failure
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.formats.family import FamilyRules
    from threadkeep.formats.items import Item
    from threadkeep.formats.scan import Scan, Source
    from threadkeep.formats.summary import Summary

    class StoreSelection(Protocol):
        def sources(self) -> list[Source]:
            """The files of a store given by path, which discovery may never have seen."""

        def has(self, summary: Summary) -> bool: ...


# Takes a record's kind, the record, and its session as it was before that record.
#
# Text is not stored twice: showing a message reads its record again with an empty summary. So the summary
# may drop a turn or change its role, but never change its text. A record of an unexpected shape may simply
# raise; it is reported as a gap.
Reader = Callable[[str, Json, "Summary"], Iterable["Item"]]

# The names of an object's fields, each with those that are wanted of it, or None for all of it.
Fields = Mapping[str, "Fields | None"]


def deferred(package: str, name: str) -> Callable[..., Any]:
    """A package's function, such as "reader.read", whose module is imported when it is first called."""
    module, _, function = name.rpartition(".")
    load = cache(lambda: getattr(import_module(f"{package}.{module}"), function))
    return lambda *arguments: load()(*arguments)


def _named_after(session: str, found: list[Source]) -> list[Source]:
    return [source for source in found if session in source.path]


class Layout(NamedTuple):
    """What forgetting and exclusion must know of an agent's records."""

    said: Sequence[str] = ("transcript",)  # The kinds that hold what was said. The rest describe a session.
    times: Sequence[str] = ("timestamp",)  # Where a record states its time, as dotted paths.
    time_of: Callable[[Json], int | None] = lambda record: None  # For a time that no path leads to.
    header_types: Sequence[str] = ()  # The `type` of each said record that describes its session.
    messages: str | None = None  # The list of messages, in a JSON document that was kept whole.
    fixed_fields: Sequence[str] = ()  # Strings that are no words, although their names do not show it.
    split_fields: Sequence[str] = ()  # Lists that hold a text in pieces, or as the numbers of its bytes.
    folder_of: Callable[[Json], Json] = lambda record: None  # From a transcript's line that has a `cwd`.


class StoreChoice(NamedTuple):
    """Which of a gateway's stores are meant: one configured agent's, all of theirs, or one by its path."""

    agent: str | None
    all_agents: bool
    path: str | None


class Files(NamedTuple):
    """Where an agent keeps its history."""

    # Reports the files. It runs before every search, so it opens no transcript.
    find: Callable[[Scan], None]
    # Variables that hold a path to them, and others that bear on them. `setup` passes both on.
    path_variables: Sequence[str] = ()
    other_variables: Sequence[str] = ()
    # Of the files found, those of one session and its sub-agents, and those that it depends on.
    of_session: Callable[[str, list[Source]], list[Source]] = _named_after
    # Where the agent now looks for a file that it once kept at a path.
    place: Callable[[str, Scan], str | None] = lambda path, scan: None
    # A warning, if the agent in this folder is set to delete its history.
    retention: Callable[[str], str | None] = lambda folder: None
    # For a gateway with several stores: what a choice among them selects.
    select: Callable[[StoreChoice, Scan], StoreSelection] | None = None


class Export(NamedTuple):
    """A web service's data export, in which each conversation has its messages in one `field`."""

    field: str
    # A conversation's id, if it has one, and its messages in order.
    split: Callable[[dict[str, Json]], tuple[str, list[Json]]]


class Borrowing(NamedTuple):
    """How to tell that this agent is running another's hooks. It must show a sign in their environment."""

    # Given the hook's input and environment. A variable alone proves nothing: other agents inherit it.
    is_caller: Callable[[dict[str, Json], Mapping[str, str]], bool]
    # The file to which `setup` writes its own hooks. If they are there, the borrowed ones stay silent.
    own_hooks: Callable[[Scan], str]


def _additional_context(event: str, text: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


class Host(NamedTuple):
    """How a running agent shows itself to the hooks, servers and commands that it starts."""

    marker_variable: str | None = None  # Set for its commands, whose output it stores.
    session_variable: str | None = None
    # If that variable can go out of date: given its value, a function for the present session.
    follow_session: Callable[[Scan, str], Callable[[], str | None]] | None = None
    folder_variable: str | None = None
    session_field: str | None = None  # In the `_meta` of an MCP request.
    # How its name starts when it greets an MCP server. Its session variable then counts only for that client.
    client_name: str | None = None
    co_author: str | None = None  # The address under which it signs its commits.
    is_gateway: bool = False  # It talks to other people than its owner.
    # If it runs hooks itself, its names for our events whose output reaches the model.
    events: Mapping[str, str] = {}
    # Its hooks' input under our names for the fields (`hooks/event.py`), if it has others.
    event: Callable[[dict[str, Json]], dict[str, Json]] = lambda fields: fields
    # What a hook prints, as JSON or plain text, given the agent's name for the event and our text.
    reply: Callable[[str, str], Json] = _additional_context
    # If it also runs the hooks that were set up for another agent.
    borrows: Borrowing | None = None
    # What its `failure` event says, unless that is no shell command, or it passed or was interrupted.
    failure: Callable[[dict[str, Json]], FailedCommand | None] = reported_failure
    # If it announces no compaction: the id of the last summary in a transcript's lines.
    last_summary: Callable[[Iterator[bytes]], str | None] | None = None
    # Whether a message that its plugin hands over is an earlier summary.
    is_summary: Callable[[Json], bool] = lambda message: False


class Spec(NamedTuple):
    """One client: an agent that has `files`, or a kind of history that is imported."""

    title: str
    version: int  # Raise it when `read` changes: this client's sessions are then derived again.
    read: Reader
    layout: Layout = Layout()
    # All that `read` and `folder_of` take from a transcript's line, snapshots aside. Imports skip the rest.
    fields: Fields | None = None
    files: Files | None = None
    export: Export | None = None
    host: Host = Host()
    can_connect: bool = True  # Whether it takes an MCP server, and so has a `setup` module.
    resume: Callable[[Session], list[str] | None] = lambda session: None  # The agent's own command.
    start: Sequence[str] = ()  # Its command for a new interactive session, which the first prompt follows.
    resumes_by_key: bool = False  # Whether that command names a key, which may pass to another session.
    totals_usage: bool = False  # Whether each `Usage` is a total of many calls.
    unmarked_forks: bool = False  # Whether only copied messages reveal some of its forks.
    family: Callable[[], FamilyRules] | None = None  # If its edges need a stricter walk of its files.
