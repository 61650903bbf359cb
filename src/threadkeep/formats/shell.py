"""Reading a shell command for what it plainly does. Nothing is expanded or run."""

import os
import re
from collections.abc import Iterator
from typing import Literal

from threadkeep.base.model import Json
from threadkeep.formats.work import Edit, FileRead

# As git reports a commit that it has made.
COMMIT_LINE = r"(?m)^\[(detached HEAD|unknown branch|[^\s\]]+)(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.*)"

_MESSAGE = r'"\$\(cat <<[\s\S]*?\n\s*\)"'  # How agents pass a commit's message. Its quotes are its own.
_QUOTED = rf"{_MESSAGE}|'[^']*'|" + r'"(?:[^"\\]|\\.)*"'
_WORD = rf"""(?:{_QUOTED}|\\.|[^\s;&|<>()'"\\])+"""
_TOKEN = rf"(?s)#[^\n]*|\d?[<>]&[\d-]|[\d&]?>>?|<<[<-]?|<|&&|\|\||[;&|()\n]|{_WORD}"
_SEPARATORS = ("&&", "||", ";", "&", "|", "(", ")", "\n")
_COMMITS = r"\bgit\b[^\n;&|]*? (?:commit|cherry-pick|revert|am|rebase)\b"
_PRINTERS = ("cat", "head", "tail", "nl", "sed")
_FILTERS = (
    "head",
    "tail",
    "grep",
    "egrep",
    "rg",
    "sed",
    "awk",
    "cut",
    "sort",
    "uniq",
    "wc",
    "tee",
    "cat",
    "tr",
)
_VIEWER = (
    r"(?:cat|head|tail|nl|sed|awk|e?grep|rg|ls|find|tree|wc|diff|echo|printf|jq|pwd|which"
    r"|git(?: -C \S+)? (?:diff|log|show|status|grep|blame)|gh (?:api|\w+ (?:view|diff|list|checks)))\b"
)
_ONLY_LOOKS = rf"\s*(?:#.*\n\s*)*(?:cd \S+\s*(?:&&|;)\s*)?{_VIEWER}"
_GOES_ON = rf"(?:&&|; )\s*+(?!{_VIEWER}|do\b|done\b)|<<"
_HIDES_STATUS = rf"\|\s*(?:{'|'.join(_FILTERS)})\b|\|\||;\s*echo\b"
_ENDING = 400
_LONGEST = 1 << 20

# The exit status, or only the output: that of `make | tail` is `tail`'s.
Verdict = Literal["status", "output"]


def command_line(command: Json) -> str | None:
    """The line that a command stands for, whether it is one already or a list of words."""
    if not isinstance(command, list):
        return command if isinstance(command, str) and command.strip() else None
    words = list(map(str, command))
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else " ".join(words)


def makes_commits(command: str) -> bool:
    return "git" in command and bool(re.search(_COMMITS, command))


def simple_commands(command: str) -> list[list[str]]:
    """The words of each simple command in a line, without those that only filter another's output."""
    found, is_piped = [], False
    for words, _, _, separator in _simple_commands(command[:_LONGEST]):
        if words and not (is_piped and os.path.basename(words[0]) in _FILTERS):
            found.append(words)
        is_piped = separator == "|"
    return found


def verdict_in(command: str) -> Verdict | None:
    """Where a command shows that it failed. None if it only looks at things, which may be errors' texts."""
    if re.match(_ONLY_LOOKS, command) and not re.search(_GOES_ON, command):
        return None
    return "output" if re.search(_HIDES_STATUS, command[-_ENDING:]) else "status"


def writes(command: str) -> Iterator[Edit]:
    """The files that a command writes by redirection, `tee` or `sed -i`, with their text if it shows that."""
    if len(command) > _LONGEST or not (">" in command or "tee " in command or "sed " in command):
        return
    folder, piped = "", None
    for words, targets, document, separator in _simple_commands(command):
        program, arguments = os.path.basename(words[0]) if words else "", words[1:]
        names = [word for word in arguments if word and not word.startswith("-")]
        text = _output(program, arguments, piped if document is None else document)
        if program == "cd" and names:
            folder = os.path.join(folder, names[0])
        elif program == "tee":
            targets += [(">>" if "-a" in arguments else ">", name) for name in names]
        elif program == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in arguments):
            scripts = sum(word in ("-e", "-f") for word in arguments) or 1
            targets += [("sed", name) for name in names[scripts:]]
        for operator, name in targets:
            if not re.search(r"[$`*]|^/dev/", path := os.path.join(folder, name)):
                kind: Json = {">": "write", ">>": "append", "sed": "replace"}[operator]
                yield Edit(path, kind, after=None if operator == "sed" else text)
        piped = text if separator == "|" else None


def reads(command: str) -> Iterator[FileRead]:
    """The files that a command prints, with `cat`, `sed -n` and their like."""
    if len(command) > _LONGEST or not re.search(rf"\b(?:{'|'.join(_PRINTERS)}) ", command):
        return
    folder = ""
    for words, targets, _, _ in _simple_commands(command):
        program = os.path.basename(words[0]) if words else ""
        names = [word for word in words[1:] if word and not re.match(r"-|\+?\d+$", word)]
        if program == "cd" and names:
            folder = os.path.join(folder, names[0])
        elif program in _PRINTERS and not targets and (program != "sed" or words[1:2] == ["-n"]):
            paths = (os.path.join(folder, name) for name in names[program == "sed" :])
            yield from (FileRead(path) for path in paths if not re.search(r"[$`*{]|^/dev/", path))


def prints_whole_file(command: str, output: str) -> bool:
    """Whether an output is all of one file, as from `cat`, or from `sed -n` with lines to spare."""
    found = re.fullmatch(
        r"""(?:cat|sed -n ['"]?1,(\d{1,9})p['"]?) [^\s|;&<>*-][^\s|;&<>*]*""", command.strip()
    )
    # Blank lines at the end of an output are not kept, and a long one is cut in the middle.
    is_cut = re.search(r"(?i)\d+ \w+ truncated|truncated (?:output|\d)|output truncated|omitted \d", output)
    return bool(found and not is_cut and (not found[1] or output.count("\n") + 3 < int(found[1])))


def _output(program: str, arguments: list[str], given: str | None) -> str | None:
    """What a command prints, if that is plain to see. `given` is its input."""
    if program == "tee" or (program == "cat" and not arguments):
        return given
    if program == "echo" and not any(word.startswith("-") or "$" in word for word in arguments):
        return " ".join(arguments) + "\n"
    return None


def _simple_commands(command: str) -> Iterator[tuple[list[str], list[tuple[str, str]], str | None, str]]:
    """Each one's words, the files that its output goes to, its here-document, and what ends it."""
    tokens, position = re.compile(_TOKEN), 0
    words: list[str] = []
    targets: list[tuple[str, str]] = []
    document = operator = None
    resume = 0  # Where the next line starts, past the here-documents of this one.
    while found := tokens.search(command, position):
        token, position = found[0], found.end()
        if token in _SEPARATORS:
            yield words, targets, document, token
            words, targets, document, operator = [], [], None, None
            position = max(position, resume) if token == "\n" else position
        elif re.fullmatch(r"[\d&]?>>?|<<[<-]?|<", token):
            operator = token
        elif operator in ("<<", "<<-"):
            document, resume = _here_document(command, max(command.find("\n", position) + 1, resume), token)
            operator = None
        elif operator:
            if (writing := operator.lstrip("1&")) in (">", ">>"):
                targets.append((writing, _unquoted(token)))
            operator = None
        elif not re.match(r"#|\d?[<>]&|\\\n$", token) and (words or token != "sudo"):
            words.append(_unquoted(token))
    yield words, targets, document, ""


def _here_document(command: str, start: int, delimiter: str) -> tuple[str, int]:
    """Its text, and where the command goes on."""
    end = re.compile(rf"(?m)^\t*{re.escape(_unquoted(delimiter))}[ \r]*$\n?").search(command, start)
    return (command[start : end.start()], end.end()) if end else (command[start:], len(command))


def _unquoted(word: str) -> str:
    def plain(found: re.Match[str]) -> str:
        piece = found[0]
        return (
            piece[1]
            if piece[0] == "\\"
            else piece[1:-1].replace('\\"', '"')
            if piece[0] == '"'
            else piece[1:-1]
        )

    return re.sub(rf"(?s){_QUOTED}|\\.", plain, word)
