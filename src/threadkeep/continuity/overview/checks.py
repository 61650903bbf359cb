"""Telling the commands that build, test and lint from all the others that an agent runs."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from threadkeep.formats.shell import simple_commands
from threadkeep.tuples import NamedTuple

_TOOLS = {
    "build": "make ninja tsup webpack xcodebuild sphinx-build",
    "test": "pytest py.test unittest tox nox jest vitest mocha rspec phpunit pest ctest bats gotestsum",
    "lint": "ruff flake8 pylint eslint oxlint biome golangci-lint staticcheck rubocop shellcheck swiftlint"
    " ktlint pre-commit clang-tidy lint-imports",
    "types": "mypy pyright basedpyright tsc vue-tsc phpstan",
    "format": "black isort prettier gofmt gofumpt rustfmt clang-format",
}
_TASKS = {
    "format": "fmt format",
    "types": "typecheck type-check check-types types tsc mypy",
    "lint": "lint clippy vet analyze credo",
    "test": "test tests runtests spec nextest e2e pytest",
    "build": "build compile assemble package",
    "check": "check checks ci verify validate",
}
KINDS = ("build", "test", "lint", "types", "format", "check")
_KIND_OF_TOOL = {name: kind for kind, names in _TOOLS.items() for name in names.split()}
_KIND_OF_TASK = {name: kind for kind, names in _TASKS.items() for name in names.split()}
# These take the name of a task, or of another program.
_RUNNERS = frozenset(
    """make just task mise npm pnpm yarn bun deno npx bunx pnpx nx turbo lerna cargo go zig swift dotnet mvn
    mvnw gradle gradlew sbt bazel cmake meson mix rake rails bundle composer uv uvx poetry pdm hatch pipenv
    pixi poe flutter dart stack cabal dune playwright ng next vite mkdocs manage.py artisan php
    python bash sh node""".split()  # noqa: SIM905
)
_LINKING_WORDS = ("run", "run-script", "exec", "x", "tool", "workspace")
_FLAGS_WITH_VALUE = ("--filter", "-F", "-C", "--dir", "--cwd", "--prefix", "--workspace", "--with", "--extra")
_NO_RUN = frozenset(
    "--help -h --version version --watch --dry-run --list --collect-only --co install clean init".split()  # noqa: SIM905
)
_SELECTING_FLAGS = ("-k", "-t", "-run", "--grep", "-g", "--test", "-Dtest", "--tests", "--testPathPattern")
_WHOLE = (".", "./...", "src", "tests", "test", "check", "run", "format")
_LONGEST = 160


class Check(NamedTuple):
    """One such command, without what only trimmed its output. `folder` is where its line went before it.

    `evidence` is what shows that it passed: the line's status, the end of its output, or nothing.
    """

    kind: str
    text: str
    folder: str
    is_narrow: bool
    evidence: Literal["status", "output"] | None


def checks_in(line: str) -> Iterator[Check]:
    """Those of a line that would work if pasted alone. After anything else with an effect, none would."""
    if any(mark in line for mark in ("\n", "`", "$(", "||", ";", "<<")):
        return
    folder, setting = "", ""
    for part in line.split("&&"):
        text, _, filters = (piece.strip() for piece in part.replace("2>&1", "").partition("|"))
        if text.count('"') % 2 or text.count("'") % 2 or len(found := simple_commands(text)) != 1:
            return
        if (words := found[0])[0] == "cd" and len(words) == 2:
            folder = os.path.join(folder, words[1])
        elif words[0] in ("source", ".", "export"):
            setting += f"{text} && "
        elif judged := _judge(words):
            if len(text) <= _LONGEST and not any(mark in text for mark in "<>&"):
                shows_end = filters.partition(" ")[0] in ("tail", "tee", "cat") and "|" not in filters
                evidence: Literal["output"] | None = "output" if shows_end else None
                yield Check(judged[0], setting + text, folder, judged[1], evidence if filters else "status")
        elif words[0] not in ("echo", "pwd", "ls", "git"):
            return


def _judge(words: Sequence[str]) -> tuple[str, bool] | None:
    """A command's kind, and whether it is for only some files or tests."""
    while words and ("=" in words[0] or words[0] in ("env", "time", "timeout") or words[0][:1].isdigit()):
        words = words[1:]
    if not _NO_RUN.isdisjoint(words):
        return None
    runner = None
    for position, word in enumerate(words):
        name = os.path.basename(word)
        name = "python" if name.startswith("python") else name
        if runner and (word[:1] == "-" or word in _LINKING_WORDS or words[position - 1] in _FLAGS_WITH_VALUE):
            if word == "--build":
                return "build", False
            if word in ("-c", "-e"):
                return None
        elif name in _RUNNERS:
            runner = name
        elif kind := _KIND_OF_TOOL.get(name) or _kind_of_task(word, runner):
            rest = words[position + 1 :]
            return "format" if "format" in rest[:1] else kind, _is_narrow(rest)
        else:
            return None
    return ("build", False) if runner == "make" else None


def _kind_of_task(word: str, runner: str | None) -> str | None:
    """A task or a script says in its name what it does: `test:unit`, `scripts/lint.sh`."""
    name, suffix = os.path.splitext(os.path.basename(word))
    if suffix or "/" in word:
        # `test_issue.py` and `check_this.sh` are somebody's experiment.
        is_script = (runner or "/" in word) and suffix in ("", ".sh", ".py", ".js", ".mjs", ".ts")
        return _KIND_OF_TASK.get(name.removeprefix("run_").removeprefix("run-")) if is_script else None
    if not runner or (runner, name) == ("npm", "ci") or "watch" in name:
        return None
    pieces = (name, *name.replace("-", ":").replace("_", ":").split(":"))
    return next(filter(None, map(_KIND_OF_TASK.get, pieces)), None)


def _is_narrow(arguments: Sequence[str]) -> bool:
    for before, word in zip(("", *arguments), arguments, strict=False):
        if word.partition("=")[0] in _SELECTING_FLAGS:
            return True
        is_value = before[:1] == "-" and before != "--" and "=" not in before and not re.search("[/.]", word)
        if not (word[:1] == "-" or is_value or word.removesuffix("/") in _WHOLE):
            return True
    return False
