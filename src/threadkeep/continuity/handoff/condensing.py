"""Shortening a text to the sentences that matter most, in their own words and order."""

import re
from collections.abc import Callable, Iterator

from threadkeep.tuples import NamedTuple

GAP = "…"
FIRM = 2

_HEAD, _TAIL = 24_000, 4000  # Of a longer text, the middle is something pasted.
_LONGEST_SENTENCE = 260
_SENTENCE_BREAK = r"(?<=[^\d\s][.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+|(?<=\w\w\d\.)\s+|(?<=[。！？])"
# What a person says to set a standing rule. Other languages have only their plainest words.
_FIRM_RULE = (
    r"(?i)\b(?:never(?! ?mind)|always|must(?:n['’]?t)?|do not|from now on|going forward|not allowed|at most"
    r"|(?<!i )(?<!you )(?<!they )don['’]?t|i don['’]?t want|should(?:n['’]?t| not| only| stay| remain)|avoid"
    r"|no need|no new|remember|important|out of scope|non-goals?|only (?:use|touch|change|edit|run)"
    r"|off[ -]limits|hands off|forbidden|under no circumstances|leave \S+(?: \S+){0,4} (?:alone|untouched)"
    r"|(?:ask|check with|tell) me (?:first|before)|without (?:asking|my \w+)|(?:has|have) to (?:stay|remain)"
    r"|(?:backwards?[ -])compat\w+|constraints?|nunca|siempre|sempre|jamais|toujours|niemals|immer"
    r"|никогда|всегда|нельзя)\b|不要|必须|禁止|不能|ないで|必ず|하지 ?마|반드시"
)
# The same to steer or correct the work.
_CORRECTION = (
    r"(?i)\b(?:make sure|ensure|keep(?! going)|leave|instead|rather|prefer\w*|no longer|stick (?:to|with)"
    r"|stay|scratch that|never ?mind|changed my mind|change (?:of|in) plans?|i meant?|i said|after all"
    r"|without (?:\w+ing|any)|(?:we|you) (?:should|need to|have to|can['’]?t|cannot)|is (?:fine|ok"
    r"|allowed))\b|^\W*(?:no\b(?! (?:such|module|match))|(?:nope|stop|wait|actually|use|only|not|ignore|skip"
    r"|revert|undo)\b)"
)
_ONLY_ASKS = r"(?i)\W*(?:(?:so|and|but|ok),? )?(?:why|what|how|is|are|does|did|where|when(?= (?:do|is)))\b"
_RULES_HEADING = r"(?i)constraint|non-goal|scope|\bnot\b|decision|assumption|requirement|rules"
_INTERJECTION = r"(?i)(?:perfect|great|excellent|good|ok(?:ay)?|summary|here['’]s (?:a|the|what).{0,30})\W*$"
_LOOKS_AHEAD = (
    r"(?i)\b(?:next(?: steps?|,|:| i| is)|remain(?:s|ing)|still (?:needs?|to|fail\w*|open|missing)|not yet"
    r"|left to|to ?do:|follow-up|blocked|(?:did|have|could) ?n[o'’]t (?:run|yet|verif|test|commit|push)"
    r"|want me to|should i|shall i|would you like|if you want|i recommend|recommendation)"
)
_FINDING = (
    r"(?i)\b(?:root cause|caused by|turns out|the (?:real |actual )?(?:issue|problem|bug|fix|cause) (?:is"
    r"|was)|found (?:it|the (?:bug|issue|problem|cause))|that['’]s why|the culprit)"
)
_PASTED = (
    r"""(?:(?:- )?\S*[/_=(]\S*$|[$%❯>|{}<\[\]+│─⎿⏺]|\w+@\S+ |at \S+[(:]|File "|\S*\d\d:\d\d|\S+\.\w+:\d+"""
    r"""|//|.*[{;]$)"""
)


class Sentence(NamedTuple):
    """`position` counts the sentences before it, and `from_end` those after it."""

    text: str
    position: int
    from_end: int
    opens_line: bool
    is_code: bool
    is_heading: bool
    follows_heading: bool
    heading: str  # The last one so far.


Weigh = Callable[[Sentence], float]


def condensed(text: str, weigh: Weigh, size: int) -> str:
    """A text on one line within `size` bytes. If it is longer, its weightiest sentences."""
    if len(text) <= 2 * size and len((line := " ".join(text.split())).encode()) <= size:
        return line
    found = sentences(text)
    chosen: dict[int, str] = {}
    room = size - len(f"{GAP} ".encode())
    ranked = sorted(((weigh(one), one) for one in found), key=lambda pair: -pair[0])
    for weight, sentence in ranked:
        if chosen and (weight <= 0 or room < 20):
            break
        neighbours = (sentence.position - 1 in chosen) + (sentence.position + 1 in chosen)
        overhead = 1 + len(f"{GAP} ".encode()) * (1 - neighbours)
        if (cost := len(sentence.text.encode()) + overhead) <= room:
            chosen[sentence.position], room = sentence.text, room - cost
        elif not chosen or room > _LONGEST_SENTENCE // 3:
            # What fits of a weighty sentence says more than a light one that happens to be short.
            chosen[sentence.position], room = clipped(sentence.text, room - 5), 0
    for position in sorted(chosen, reverse=True):
        is_label = chosen[position].endswith(":") and len(chosen[position].split()) < 5
        if is_label and position + 1 not in chosen and len(chosen) > 1:
            del chosen[position]
    pieces = []
    for position in sorted(chosen):
        pieces += [GAP] * (position > 0 and position - 1 not in chosen) + [chosen[position]]
    pieces += [GAP] * (bool(found) and len(found) - 1 not in chosen)
    return clipped(" ".join(pieces).replace(f"{GAP} {GAP}", GAP), size)


def clipped(text: str, size: int) -> str:
    """The start of a text on one line, within `size` bytes."""
    data = " ".join(text[: 8 * max(size, 0) + 80].split()).encode()
    if len(data) <= size:
        return data.decode()
    return re.sub(r"\s+\S{0,20}\Z", "", data[: max(size - 3, 0)].decode(errors="ignore")) + GAP


def sentences(text: str) -> list[Sentence]:
    if len(text) > _HEAD + _TAIL:
        text = f"{text[:_HEAD]}\n{GAP}\n{text[-_TAIL:]}"
    pieces = list(_split(text))
    found: list[Sentence] = []
    for position, (words, opens_line, is_code, is_heading) in enumerate(pieces):
        sentence = Sentence(
            text=words,
            position=position,
            from_end=len(pieces) - position - 1,
            opens_line=opens_line,
            is_code=is_code,
            is_heading=is_heading,
            follows_heading=bool(found) and found[-1].is_heading,
            heading=words if is_heading else found[-1].heading if found else "",
        )
        found.append(sentence)
    return found


def without_markup(text: str) -> str:
    """An agent's Markdown without what only takes room: emphasis, links' targets and tables' rules."""
    text = re.sub(r"\[([^\]\n]{1,200})\]\((?!http)[^)\n]{1,400}\)", r"\1", text)
    text = re.sub(r"(?m)^ *\*\*([^*\n]{1,80}?):?\*\*:? *$", r"# \1", text)
    return re.sub(r"(?m)^[ |:─=`★-]*[─=-]{3}[ |:─=`-]*$|(?<![/*])\*\*(?![/*])", "", text)


def firmness(text: str) -> int:
    """`FIRM` if a person's own words set a rule, 1 if they correct the work, and 0 if they do neither."""
    return max(map(_firmness, sentences(text)), default=0)


def only_asks(text: str) -> bool:
    """Whether a text opens as a question, and not as a wish."""
    return bool(re.match(_ONLY_ASKS, text))


def tells_finding(text: str) -> bool:
    return bool(re.search(_FINDING, text))


def in_request(sentence: Sentence) -> float:
    """A person says what they want first or last, around whatever they paste."""
    if sentence.is_code:
        return 0.5 * _early(sentence) + bool(re.search(r"(?i)error|fail|panic", sentence.text)) * 0.6
    place = 2 * _early(sentence) + (sentence.position == 0) + 1.5 * (sentence.from_end == 0)
    return 1 + place + 1.3 * _firmness(sentence)


def in_plan(sentence: Sentence) -> float:
    """A plan's headings are its steps, and the sentence after each says most about it."""
    if sentence.is_code:
        return 0
    if sentence.is_heading:
        is_telling = len(sentence.text.split()) > 2 or re.search(_RULES_HEADING, sentence.text)
        return 5 if sentence.position < 2 else 2.6 if is_telling else 0
    is_rule = _firmness(sentence) == FIRM or bool(re.search(_RULES_HEADING, sentence.heading))
    return 0.5 + 6 * _early(sentence) + 1.7 * is_rule + sentence.follows_heading + 0.3 * sentence.opens_line


def in_reply(sentence: Sentence) -> float:
    """An agent opens with its verdict, and ends with what is left."""
    if sentence.text.startswith("|"):  # A table's row.
        return 0.2 * _early(sentence)
    if sentence.is_code or re.match(_INTERJECTION, sentence.text):
        return 0
    asks = sentence.text.endswith("?") and sentence.from_end < 3
    looks_ahead = asks or bool(re.search(_LOOKS_AHEAD, sentence.text))
    is_point = sentence.is_heading or bool(re.match(r"\d+[.)] ", sentence.text))
    is_label = len(sentence.text.split()) < 3 and (sentence.is_heading or sentence.text.endswith(":"))
    weight = 3 * _early(sentence) + 1.4 * looks_ahead + 2 * tells_finding(sentence.text) + 0.7 * is_point
    return (weight + 0.4 * sentence.opens_line + 0.4 * (sentence.from_end == 0)) * (0.4 if is_label else 1)


def in_order(sentence: Sentence) -> float:
    return _early(sentence) * (0.2 if sentence.is_code else 1)


def _firmness(sentence: Sentence) -> int:
    if sentence.is_code or only_asks(sentence.text):
        return 0
    return FIRM if re.search(_FIRM_RULE, sentence.text) else int(bool(re.search(_CORRECTION, sentence.text)))


def _early(sentence: Sentence) -> float:
    return 2 / (2 + sentence.position)


def _split(text: str) -> Iterator[tuple[str, bool, bool, bool]]:
    """Each sentence, and whether it opens a line, is code, and is a heading."""
    is_fenced = False
    for line in filter(None, (" ".join(line.split()) for line in text.splitlines())):
        if line.startswith("```") and line.count("```") == 1:
            is_fenced = not is_fenced
        elif is_fenced or (re.match(_PASTED, line) and (line.isascii() or " " in line)):
            yield line, True, True, False
        elif heading := re.match(r"#{1,6} (.+?):?$", line):
            yield f"{heading[1]}:", True, False, True
        else:
            pieces = (piece for one in re.split(_SENTENCE_BREAK, line) for piece in _clauses(one))
            yield from ((piece, number == 0, False, False) for number, piece in enumerate(pieces))


def _clauses(sentence: str) -> Iterator[str]:
    """A sentence, in pieces if it runs on."""
    while len(sentence) > _LONGEST_SENTENCE:
        start = sentence[:_LONGEST_SENTENCE]
        end = max(start.rfind(", "), start.rfind("; ")) + 1
        end = end if end > _LONGEST_SENTENCE // 3 else max(start.rfind(" "), 0) or _LONGEST_SENTENCE
        yield sentence[:end]
        sentence = sentence[end:].lstrip()
    if sentence:
        yield sentence
