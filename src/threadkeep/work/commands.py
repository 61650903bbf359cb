"""Comparing shell commands, and telling which ones change something."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from threadkeep.formats.shell import simple_commands
from threadkeep.tuples import NamedTuple

Words = tuple[str, ...]

_LONGEST = 4000
_MOST_WORDS = 40
_WRAPPERS = ("time", "env", "command", "exec", "nohup", "do", "then", "else", "!", "{")
# These set the stage for a command, or print something about it.
_INCIDENTAL = frozenset(
    """cd pushd popd echo printf true false sleep pwd export unset source . set done fi for if while } test [
    [[ exit""".split()  # noqa: SIM905
)
_LOOKING = frozenset("ls cat head tail grep rg find wc which tree sed awk nl file stat diff jq".split())  # noqa: SIM905
_FILE_PROGRAMS = frozenset("mkdir rm rmdir mv cp ln touch chmod chown unzip tar patch".split())  # noqa: SIM905
_CHANGING_PROGRAMS = _FILE_PROGRAMS | frozenset(
    """kill pkill killall ssh-add gofmt goimports black isort rustfmt createdb dropdb virtualenv
    ulimit""".split()  # noqa: SIM905
)
_CHANGING_VERBS = frozenset(
    """install uninstall reinstall upgrade update add remove sync ci tidy get download vendor link up down
    start restart stop migrate makemigrations generate gen codegen regen fmt format fix clean prune reset init
    setup bootstrap seed create login trust use venv build_ext develop rebuild enable""".split()  # noqa: SIM905
)
_CHANGING_GIT = frozenset(
    """add am apply checkout cherry-pick clean clone commit config fetch init merge mv pull rebase reset
    restore revert rm stash submodule switch""".split()  # noqa: SIM905
)
_SYNCING_GIT = frozenset(("pull", "fetch", "rebase", "merge", "submodule"))
# What tools generate, and the file of local settings.
_STATE = r"node_modules|cache|\.(?:lock|pid)$|(?:^|/)(?:dist|build|target|\.next|\.?venv|\.env)/?$"
_CHANGING_FLAGS = (
    "--fix",
    "--write",
    "--apply",
    "--update-snapshots",
    "--updateSnapshot",
    "--snapshot-update",
)
_SETTING = ("cd", "pushd", "export", "unset", "source", ".")
_NEED_A_CLEAN_TREE = (("pull",), ("rebase",), ("checkout",), ("switch",), ("merge",))
_ALIKE = 0.6


class Invocation(NamedTuple):
    """A command line as its `parts`. `main` are those of them that do its job, without their variables."""

    parts: list[Words]
    main: list[Words]

    def runs(self, part: Words) -> bool:
        return part in self.main

    def part_like(self, part: Words) -> Words | None:
        """Its part that asks for the same thing in another way, as `python3 x.py` does for `python x.py`."""
        return next((own for own in self.main if _are_alike(own, part)), None)

    def failing_part(self, error: str) -> Words | None:
        """The part that an error names, or else the last, which gives the line its status."""
        named = (part for part in self.main if re.search(rf"(?<![\w/.-]){re.escape(part[0])}(?::|$)", error))
        acting = [part for part in self.main if part[0] not in _LOOKING] or self.main
        return next(named, acting[-1] if acting else None)

    def changes_before(self, own: Words) -> list[Words]:
        """The parts that change something before one of its main parts runs."""
        return list(filter(changes_something, self.main[: self.main.index(own)]))

    def without(self, parts: list[Words]) -> "Invocation":
        return Invocation(
            [part for part in self.parts if _without_variables(part) not in parts],
            [part for part in self.main if part not in parts],
        )

    def sets_work_aside(self) -> bool:
        """Whether it runs something without the present changes, to see if those are to blame."""
        return ("git", "stash") in self.main[:-1] and not any(
            part[1:2] in _NEED_A_CLEAN_TREE for part in self.main
        )

    def setting(self, own: Words) -> Iterator[Words]:
        """One of its main parts, with all before it that may bear on it: a folder, a variable, an install."""
        for part in self.parts:
            is_it = _without_variables(part) == own
            if is_it or part[0] in _SETTING or changes_something(part):
                yield part
            if is_it:
                return


class Variant(NamedTuple):
    """The words that a command lost and gained when it was tried in another form."""

    dropped: Words
    gained: Words
    program: str

    @property
    def words(self) -> Words:
        return (*self.dropped, *self.gained)

    def applies_to(self, command: Invocation) -> bool:
        """Whether another command has what was dropped, and lacks what was gained."""
        words = {spelling for part in command.parts for word in part for spelling in (word, _short(word))}
        if self.program not in words and any(word.startswith("-") for word in self.gained):
            return False  # One program's option is no use to another.
        return bool(self.words) and words.issuperset(self.dropped) and words.isdisjoint(self.gained)


@lru_cache(maxsize=64)  # Each error of a failure is followed through the same commands.
def invocation(command: str) -> Invocation:
    parts = [words for words in map(_unwrapped, simple_commands(command[:_LONGEST])) if words]
    bare = (tuple(_without_variables(part)) for part in parts)
    return Invocation(parts, [part for part in bare if part and part[0] not in _INCIDENTAL])


def action(part: Words) -> Words:
    """What a simple command does, without its options and the files or branches that it does that to."""
    words = [word for word in part[1:] if not re.search(r"^[-.\d]|[/\s]|\.[a-z]+$", word)]
    program = os.path.basename(part[0])
    return program, *words[: 1 if program == "git" else 4]


def is_same_action(one: Words, other: Words) -> bool:
    """Whether two simple commands run the same program and task, as `npm run lint` does on any files."""
    return all(ours == theirs for ours, theirs in zip(action(one)[:3], action(other), strict=False))


def changes_something(part: Words) -> bool:
    """Whether a simple command changes files, packages or services. Most only look or test."""
    program = os.path.basename(part[0])
    if program in _LOOKING:
        return program == "sed" and any(word.startswith("-i") for word in part)
    if program in _CHANGING_PROGRAMS:
        return not {"-l", "-d", "--check"} & set(part) or "-w" in part
    if {"--help", "--dry-run", "--check", "--list", "-c", "-e"} & set(part[:3]) or "--help" in part:
        return False
    if program == "git":
        verb, *rest = part[3:] if part[1:2] == ("-C",) and part[3:] else part[1:] or ("",)
        return verb in _CHANGING_GIT and not {"list", "show", "status", "--get"} & set(rest[:1])
    names = [word for word in part[:6] if not word.startswith("-")][:4]
    # A task or a script says in its name what it does: `db:migrate`, `./setup.sh`.
    pieces = {piece for name in names for piece in (name, *re.split(r"[:._-]", os.path.basename(name)))}
    if pieces & {"test", "tests", "pytest", "check", "list", "show"}:
        return any(flag in part for flag in _CHANGING_FLAGS)
    return (
        bool(pieces & _CHANGING_VERBS)
        or any(flag in part for flag in _CHANGING_FLAGS)
        or part[:2] == ("docker", "run")
    )


def may_mend(part: Words, error: str) -> bool:
    """Whether a command that changes something is of a kind that mends, or acts on a file in the error.

    Installing, starting, generating, formatting and syncing are. Agents commit and move files all the time.
    """
    program = os.path.basename(part[0])
    if program == "git":
        return not _SYNCING_GIT.isdisjoint(part[1:4])
    if program in _FILE_PROGRAMS or program == "sed":
        named = set(re.findall(r"[\w.-]*\w", error))
        paths = (word for word in part[1:] if not word.startswith("-"))
        is_permission = program in ("chmod", "chown") and bool(re.search("(?i)permi|EACCES", error))
        return is_permission or any(_short(path) in named or re.search(_STATE, path) for path in paths)
    # `gh pr create` and `kubectl get` have such verbs too.
    return part[:2] == ("go", "get") or {"create", "get", "pr", "issue"}.isdisjoint(part[1:3])


def variant_of(old: Invocation, old_part: Words, new: Invocation, new_part: Words) -> Variant | None:
    """How a part was run differently the second time. What follows it, such as `| tail`, does not count."""
    before, after = (
        [word for part in one.setting(own) for word in part]
        for one, own in ((old, old_part), (new, new_part))
    )
    if before == after:
        return None
    return Variant(_missing(before, after), _missing(after, before), old_part[0])


def _missing(words: list[str], others: list[str]) -> Words:
    """The words that the others lack. A path counts by its last name, unless nothing else differs."""
    shortened = set(map(_short, others))
    return tuple(_short(word) for word in words if _short(word) not in shortened) or tuple(
        word for word in words if word not in others and set(map(_short, words)) == shortened
    )


def _unwrapped(words: list[str]) -> Words:
    while words and (words[0] in _WRAPPERS or (words[0] == "timeout" and len(words) > 2)):
        words = words[2:] if words[0] == "timeout" else words[1:]
    return tuple(words[:_MOST_WORDS])


def _without_variables(part: Words) -> Words:
    while part and re.match(r"\w+=", part[0]):
        part = part[1:]
    return part


def _short(word: str) -> str:
    return word if " " in word or "=" in word else os.path.basename(word.rstrip("/")) or word


def _are_alike(one: Words, other: Words) -> bool:
    ours, theirs = ([_short(word) for word in part] for part in (one, other))
    if ours[1:] and ours[1:] == theirs[1:]:
        # Another program for the same job has a like name. `cat x.py` is no way to run `python x.py`.
        return ours[0] not in _LOOKING and ours[0] not in _CHANGING_PROGRAMS
    if (
        ours[0] == theirs[0]
        and ours[1:2] != theirs[1:2]
        and all(one[1:] and one[1].isalpha() for one in (ours, theirs))
    ):
        return False  # Another subcommand: `git pull` is no way to `git push`.
    tokens = [re.findall(r"[\w.-]+", " ".join(words))[:200] for words in (ours, theirs)]
    if (ours[0] in _LOOKING) != (theirs[0] in _LOOKING):
        return False
    # The last operand says what a command is run on: another test is no other way to run this one.
    operands = [[word for word in words[1:] if not word.startswith("-")][-1:] for words in (ours, theirs)]
    is_same_target = operands[0] == operands[1] or (set(ours) < set(theirs) and ours[0] not in _LOOKING)
    if ours[0] in _LOOKING and not is_same_target:
        return False
    ratio = 2 * (Counter(tokens[0]) & Counter(tokens[1])).total() / max(sum(map(len, tokens)), 1)
    return ratio >= _ALIKE if is_same_target else ratio >= 0.8 and min(map(len, tokens)) >= 12
