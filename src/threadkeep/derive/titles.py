"""Making a title of a prompt, for a session that its agent has not named."""

import re

from threadkeep.base.model import RECALL_MARK
from threadkeep.formats.summary import Summary

BEST = 3

_LENGTH = 80
_LOOKED_AT = 4000
_FEWEST_WORDS = 3
# Words that could open any session.
_FILLER = frozenset(
    """a again ahead all also am an and any are back be can carry check continue could did do done for from
    go going good got great hello help here hey hi i if in is it just keep last left let let's lets like look
    me morning next no now of off ok okay on one or our out please proceed quick question ready resume right
    run s see so start still sure thank thanks that the then there this to try u up us was we were what
    what's where with work working would yeah yep yes you""".split()  # noqa: SIM905
)
# Words for work of any kind, which need something beside them to say what it was on.
_ROUTINE = frozenset(
    """address against at branch change changes check code comment comments commit commits current failing
    failures feedback find fix github issue issues local main make merge my pr problem pull push quickly
    rebase request respond review take test tests them unit valid""".split()  # noqa: SIM905
)
_TRUNK = ("main", "master", "develop", "trunk")
# A command, or words that point at what was on the screen.
_POINTS_ELSEWHERE = r"(?i)^/[\w:-]+(?: |$)|\bth(?:is|ese)\b"
_PERSONA = r"(?s)\AYou are an? [^\n]*?(?:[.!] |\n)\s*(?=\S.{20})"
_POLITE_OPENING = r"(?i)^(?:(?:hi|hey|hello|ok|okay|so|please)\b[,!. ]+|(?:can|could|would) (?:you|we) )+"
_GENERIC_HEADING = r"(?i)^(?:implementation )?plan\b[: -]*"
_FIELD = r"(?mi)^\s*(?:title|subject|problem[ _]statement|issue|task|goal):\s*(\S.*)"


def from_prompt(prompt: str) -> tuple[str, int]:
    """A title, and from 1 to `BEST`, how well it says what a session is about."""
    gist = _gist(prompt[:_LOOKED_AT])
    # The start of an address or a path says least, and would fill the line.
    text = re.sub(
        r"(?:https?://|(?<![\w.])~?/)(?:[^\s/]+/){2,}(?=[^\s/]+/[^\s/])",
        "…/",
        gist or re.sub(_PERSONA, "", prompt[:_LOOKED_AT]),
    )
    line = " ".join(text[: 4 * _LENGTH].split())
    if len(line) > _LENGTH:
        line = re.sub(_POLITE_OPENING, "", line) or line
    title = line if len(line) <= _LENGTH else line[: _LENGTH - 1].rstrip() + "…"
    return title, BEST if gist else _rank(line)


def subject_of(prompt: str) -> str:
    """A prompt without the words that any prompt might have. It keeps its lines."""
    return re.sub(
        r"(?<![^\s(])[A-Za-z']+(?=[,.?!:]*(?:\s|$))",
        lambda word: "" if _is_generic(word[0].lower()) else word[0],
        prompt,
    )


def _is_generic(word: str) -> bool:
    verbs = ("add", "create", "delete", "implement", "remove", "rename", "update", "use", "write")
    return word in _FILLER or word in _ROUTINE or word in verbs


def of_session(summary: Summary, of_message: str | None, of_unknown_message: str | None) -> str | None:
    """The title of a session that nobody has named.

    Its agent may have titled one of its messages. The title of a message that no session has may be
    another session's, so it must fit the prompt.
    """
    tally = summary.tally
    if of_message or not tally.prompt:
        return of_message or of_unknown_message
    subject = {word[:5] for word in _telling(tally.prompt) if word not in _ROUTINE}
    if of_unknown_message and (
        tally.prompt_rank < BEST or subject & {word[:5] for word in _telling(of_unknown_message)}
    ):
        return of_unknown_message
    is_vague = not subject or re.search(_POINTS_ELSEWHERE, tally.prompt)
    is_named = tally.branch and tally.branch not in _TRUNK and tally.branch not in tally.prompt
    return f"{tally.prompt} ({tally.branch})" if is_vague and is_named else tally.prompt


def _gist(prompt: str) -> str | None:
    """The part of a prompt that names its subject: a brief's goal, a plan's heading, or a form's title."""
    if prompt.startswith(RECALL_MARK):
        goal = re.search(r"(?m)^> (.*?)(?: \[m\w+\])?$", prompt)
        return goal[1] if goal else "A handoff"
    opening, _, rest = prompt.partition("\n")
    if opening.rstrip().endswith(":") or opening.startswith("#"):
        headings = (
            re.sub(_GENERIC_HEADING, "", text)
            for text in re.findall(r"(?m)\A\s*#{1,2} +(.+)", prompt if opening[0] == "#" else rest)
        )
        fields = re.findall(_FIELD, rest[:400])
        return next(filter(None, (*headings, *fields)), None)
    return None


def _telling(line: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_][\w']*", line.lower()) if word not in _FILLER]


def _rank(line: str) -> int:
    if not (telling := _telling(line)):
        return 1
    is_unspaced = not line.isascii() and sum(map(len, telling)) >= 6
    return BEST if len(line.split()) >= _FEWEST_WORDS or line.startswith("/") or is_unspaced else 2
