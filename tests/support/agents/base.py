import itertools
import json
import uuid
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 14, 12, 0, tzinfo=UTC)
_seconds = itertools.count()


def line(record):
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"


def new_id():
    return str(uuid.uuid4())


class Writer:
    """One session. Each method writes at once, and returns the writer.

    A subclass provides `begin`, `user`, `assistant`, `reason`, `tool`, `compact`, `boilerplate`,
    `rename` and `unknown`, less those for which it sets a `has_` to False. With `fork_of`, `begin` copies
    what the agent would copy. A module lists its writers in `WRITERS`, and the shared suite runs on them.
    """

    client = folder = variable = None
    has_subagents = has_forks = has_titles = has_compaction = True
    has_tools = has_results = has_reasoning = True
    has_resume = True  # A command that reopens a session.
    has_variable = True  # One that moves its files.
    has_times = True  # For each prompt.
    has_text_file = has_json_lines = True  # What its `path` is.
    has_restore = True  # A session is files of its own, which `restore` can put back.
    has_types = True  # Of records or blocks, so that `unknown` can write a new one.

    def __init__(self, home, id=None, cwd="/work/shop", parent=None, fork_of=None, at=None, **options):
        self.home, self.cwd, self.parent, self.fork_of, self.options = (
            home,
            str(cwd),
            parent,
            fork_of,
            options,
        )
        self.id, self.at, self.records = id or new_id(), at, []
        self.root = options.get("root") or home / self.folder
        self.begin()

    def now(self):
        if self.at:
            self.at += timedelta(seconds=1)
        return self.at or START + timedelta(seconds=next(_seconds))

    def iso(self):
        return self.now().isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def milliseconds(self):
        return int(self.now().timestamp() * 1000)

    def write(self, *records):
        self.records += records
        return self.raw("".join(map(line, records)).encode())

    def raw(self, data):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def shell(self, command, output):
        return self.tool("bash", {"command": command}, output)

    def rename(self, title):
        assert not self.has_titles
        return self

    def log_in(self, token):
        """Put a credential wherever the agent keeps one in or beside its history."""
        (self.root / "auth.json").write_text(json.dumps({"access": token}))
        return self

    @classmethod
    def relocated(cls, place):
        """The variables that move this agent to `place`, and the agent's folder there."""
        return {cls.variable: str(place)}, place
