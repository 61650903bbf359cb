"""Values that a name gives away, in code, configuration, query strings, tables and prose.

RE2 finds each telling name that something follows. Anchored patterns then read on from there, for a
bounded distance or to a point where the scan resumes, so the whole stays linear.
"""

import re
import string
from collections.abc import Iterator

from threadkeep.base.masking.names import TELLING, Position, Sense, is_secret, sense_of
from threadkeep.base.masking.rule import Found, Rule, compiled

_QUOTE = r"""\\{0,7}["'`]"""
_CLOSING = rf"(?:{_QUOTE}|[\]*]){{0,4}}"
_BREAK = r"(?:\r?\n|\\{1,2}n)(?:[ \t]*\d+(?:\xe2\x86\x92|\t))?[+-]?[ \t]*"  # With the next line's number.
_TYPE = r"(?::[ \t]?[\w&'.?\[\]]+(?: \| \w+| str)?| (?:string|\[\]byte)|\[\d*\])"

# What may come between a name and its value. They are valid for both engines.
_LINKS = {
    "pair": rf"{_CLOSING}(?:</\w+>|[ \t]?/>)?[ \t,{{]*(?:{_BREAK})?(?:{_QUOTE}|<)?"
    rf"(?:[Vv]alue|default|string){_CLOSING}[ \t]*[:=>][ \t]*",
    "typed": rf"{_TYPE}[ \t]+=[ \t]*",
    "block": rf":[ \t]*[|>][+-]?{_BREAK}",
    "compared": rf"{_CLOSING}[ \t]*(?:[=!]==?|\)?[ \t]*(?:\|\||\?\?)|\) or)[ \t]+",
    "assigned": rf"{_CLOSING}[ \t]*(?::{{1,3}}=|(?:\?\??|\|\||[.+])=|=>|<-|:-|=|:|\xef\xbc\x9a)"
    rf"(?:\*\*)?[ \t]*(?:\(?{_BREAK})?",
    "element": rf"""(?: \w+="[^"\n]*")?>(?:{_BREAK})?(?:<!\[CDATA\[)?""",
}
_NEARBY = rf"{_CLOSING}(?:[ \t]*[,|(][ \t]*|(?: (?:is|was|to|now))*:?[ \t]+)"
# Most names in prose are followed by a plain word, and need no closer look.
_NOT_A_WORD = r"(?:[A-Za-z_./-]{0,24}[0-9!@#$%&*+=^][!-~]|[A-Za-z_./-]{0,24}[a-z][A-Z]{2}|[a-z]{20})"
_CANDIDATE = (
    rf"{TELLING}(?:[A-Z0-9_.-][\w.-]*)?(?:(?:{'|'.join(_LINKS.values())})[!-~\x80-\xff][ -~\x80-\xff]{{3}}"
    rf"""|{_NEARBY}[\\"'`*]*{_NOT_A_WORD})"""
)

_NAME_BYTES = (string.ascii_letters + string.digits + "_.-").encode()
_NAME_END = rb"[\w.-]*"
_LINK = "|".join(f"(?P<{name}>{link})" for name, link in (_LINKS | {"nearby": _NEARBY}).items()).encode()
_OPENING = rb"""(?:[bru@]|(?:\[\]byte|SecretStr|String::from|Some)\(|\*\*)?(\\{0,7})("{3}|["'`])"""
_BARE = rb"""(?:[^\x00-\x20"'`\\<\x7f-\xff]|[\xc3-\xdf][\x80-\xbf])"""
_BARE_START = _BARE + b"{0,200}"
_BARE_REST = _BARE + b"*"
_NEXT_FIELD = rb"[;&,](?:amp;)?[A-Za-z_][\w.-]{0,30}(?:=|$)|&&|\]\]>"
_LINE_END = rb"[ \t]{0,40}(?:$|[\r\n#]|\\n)"
_AFTER_WORD = rb"[a-z] \Z"
_END_TAG = rb"(?:\s|\\n|\]\]>)*</"
_LINE_START = rb"(?:^|\n|\\n|\x92|\t)[ \t+-]*\Z"

_EVERYDAY_WORDS = ("pass", "key", "auth", "signature", "sig", "pat")
_LOOKED_AROUND = 60
_LONGEST_QUOTED = 16 << 10


def _find(data: bytes) -> Iterator[Found]:
    candidates, position = compiled(_CANDIDATE), 0
    while match := candidates.search(data, position):
        middle = match.start()
        position = _end_of(_NAME_END, data, middle)
        if found := _value_after(data, middle, position):
            yield found
            position = found[2]


def _value_after(data: bytes, middle: int, name_end: int) -> Found | None:
    """The secret that follows the name around `middle`, if one does."""
    name_start = _name_start(data, middle, name_end)
    name = data[name_start:name_end][-80:].decode()
    if not (sense := sense_of(name)) or not (link := re.compile(_LINK).match(data, name_end)):
        return None
    before = data[max(name_start - _LOOKED_AROUND, 0) : name_start]
    start, end, is_quoted = _value_at(data, link.end(), is_query=before.endswith((b"?", b"&", b"&amp;")))
    place = _place(name, before, link, is_quoted, after=data[end : end + _LOOKED_AROUND])
    if place is None:
        return None
    if sense is Sense.TOKEN and name.isupper() and link.group() == b"=" and not is_quoted:
        sense = Sense.SECRET  # In the environment, a token is not a parser's.
    if not is_secret(sense, data[start:end].decode(errors="replace"), place):
        return None
    if not is_quoted and end - start > 190:
        end = _end_of(_BARE_REST, data, end)
    return sense.value, start, end


def _place(name: str, before: bytes, link: re.Match[bytes], is_quoted: bool, after: bytes) -> Position | None:
    """None where what follows the name is not its value."""
    form, text = link.lastgroup, link.group()
    if name.lower() == "pass" and re.search(_AFTER_WORD, before) and text != b"=":
        return None  # As tests do.
    if form == "element":
        return Position.LITERAL if re.match(_END_TAG, after) else None
    if form == "nearby" and name.startswith("-") and text.isspace():
        return Position.EXPRESSION
    if form == "nearby" and (b"," in text or b"(" in text):
        # As in `setenv("TOKEN", "…")` or `setPassword("…")`, but not in any list of arguments.
        is_named = re.match(_QUOTE.encode(), text) if b"," in text else sense_of(name) is not Sense.HINT
        return Position.NEARBY if is_quoted and is_named else None
    if form in ("nearby", "compared"):
        return None if name.lower() in _EVERYDAY_WORDS or before.endswith(b"/") else Position.NEARBY
    if form == "assigned" and (b"\n" in text or b"\\n" in text):
        is_whole_line = re.match(_LINE_END, after.lstrip(b"\\\"',;)")) and (
            is_quoted or not text.startswith(b"=")
        )
        return Position.NEARBY if is_whole_line else None
    if is_quoted or form in ("pair", "block") or _is_setting(name, before, text):
        return Position.LITERAL
    # Code also assigns on a line of its own, but seldom without indentation.
    if (
        re.match(_LINE_END, after)
        and re.search(_LINE_START, before)
        and (b":" in text or not before[-1:].isspace() or before.endswith(b"\n"))
    ):
        return Position.LINE
    return Position.EXPRESSION


def _name_start(data: bytes, middle: int, name_end: int) -> int:
    floor = max(middle - _LOOKED_AROUND, 0)
    start = floor + len(data[floor:middle].rstrip(_NAME_BYTES))
    if data[start - 1 : start] == b"\\" and start < middle:
        return start + 1  # The `n` of an escaped line break.
    if data[start:name_end].lower() in (b"key", b"token") and data[floor:start].endswith(b" "):
        earlier = floor + len(data[floor : start - 1].rstrip(_NAME_BYTES))
        if sense_of(data[earlier:name_end].decode()) is not Sense.HINT:  # As in "API key" or "public key".
            return earlier
    return start


def _is_setting(name: str, before: bytes, link: bytes) -> bool:
    """Whether it is an environment variable, a flag, or a field of a query or a connection string."""
    return link in (b"=", b":-") and (
        name.isupper() or name.startswith("-") or before.endswith((b";", b"?", b"&", b"#", b"="))
    )


def _value_at(data: bytes, start: int, is_query: bool) -> tuple[int, int, bool]:
    """Where the value starts and ends, and whether it is quoted."""
    if opening := re.compile(_OPENING).match(data, start):
        start = opening.end()
        if (end := _closing_quote(data, start, opening.group(1) + opening.group(2))) is not None:
            return start, end, True
    value = data[start : _end_of(_BARE_START, data, start)]
    if is_query:
        value = value.partition(b"&")[0]
    if field := re.search(_NEXT_FIELD, value):
        value = value[: field.start()]
    value = value.rstrip(b",;.:)]}>|").removesuffix(b"**")
    return start + 2 * value.startswith(b"**"), start + len(value), False


def _closing_quote(data: bytes, start: int, quote: bytes) -> int | None:
    """Where the string closes, if it does so on the same line."""
    end = data.find(quote, start, start + _LONGEST_QUOTED)
    while end > start and data[end - 1 : end] == b"\\" and end < start + 200:
        end = data.find(quote, end + 1, start + _LONGEST_QUOTED)
    return end if end >= 0 and data.find(b"\n", start, end) < 0 else None


def _end_of(pattern: bytes, data: bytes, start: int) -> int:
    match = re.compile(pattern).match(data, start)
    return match.end() if match else start


RULES = (Rule(rf"{TELLING}[^a-z]", _find),)
