"""What the person asked for, each request with the question that it answers and with what came of it."""

import re
from functools import cached_property, partial

from threadkeep.continuity.handoff import condensing, exchanges
from threadkeep.continuity.handoff.budget import BriefLine, Section
from threadkeep.continuity.handoff.condensing import FIRM, Sentence, clipped, condensed, without_markup
from threadkeep.continuity.handoff.outline import PROMPT, REPLY, SUMMARY, Content, Step
from threadkeep.derive import titles
from threadkeep.work.excerpts import names_in

_GOAL, _BEFORE, _LATEST = "Goal", "Asked before that, oldest first", "Latest request"
_SINCE = "Asked since, oldest first; the later overrides the earlier"
_ANSWERS = ("answer", "refusal")
_SHORT, _POINTING = 6, 14  # Words.
_ASSENT = r"(?i)\W*(?:y(?:es|eah?|ep|up)?|no(?:pe)?|sure|ok(?:ay)?|agreed?|sounds good|go ahead|do it|both)\b"
_POINTS_BACK = (
    r"(?i)\b(?:do|add|fix|try|with|use|implement|address|apply) (?:th(?:at|is|ose|ese|em)|it|both|all)\b"
)
_CHOICE = (
    r"(?i)(?:^|\b(?:option|do|fix|address|with|and|for|pick|use) |#|, ?)\(?(\d|[b-e]|a(?! \w))(?![\w'’/-]"
    r"|\.\w)"
)
_OFFER = r"(?i)\?(?:\s|\W*$)|？|if you(?:['’]d)? (?:want|like)|let me know|\bpick one|your call"
_ORDINALS = ("first", "second", "third", "fourth")
_LEADS_ON = (
    r"(?i)\b(?:let me(?! know)|let['’]s|(?:now|next),? i|i['’]m (?:now|\w+ing\b.* (?:now|next))|going to)\b"
    r"|^i['’]ll |:\Z"
)
_MOST_UNDER_WAY = 4
_MOST_ALIKE = 2  # Of near-identical requests, only the latest keep their worth.
_REMARKS_COMPARED = 30
_BRIEF_REMARK = 200
_LONGEST_QUESTION = 800


class RequestMade:
    """A prompt, with the steps that follow it until the next. `before` has those that led up to it."""

    def __init__(self, prompt: Step, before: list[Step]) -> None:
        self.prompt, self._before = prompt, before
        self.steps: list[Step] = []

    @cached_property
    def is_plan(self) -> bool:
        return self.prompt.label == "plan"

    @cached_property
    def is_telling(self) -> bool:
        """Whether it says what is wanted, which "hi", "continue" and "B" do not."""
        return self.prompt.label not in _ANSWERS and titles.from_prompt(self.prompt.text)[1] == titles.BEST

    @cached_property
    def firmness(self) -> int:
        return max(condensing.firmness(self.prompt.text), self.prompt.label in _ANSWERS)

    @cached_property
    def is_answer(self) -> bool:
        """Whether it can be understood only with what the agent had said."""
        text = self.prompt.text
        if self.prompt.label in _ANSWERS:
            return True
        if text.startswith("/") or condensing.only_asks(text) or not (reply := self._last_reply):
            return False
        words = len(text[:400].split()) if text.isascii() else len(text) // 4
        is_offered = bool(re.search(_OFFER, reply.text[-400:]))
        if re.match(_ASSENT, text):
            return is_offered or words <= (_SHORT if text[:2].lower() == "ok" else _POINTING)
        points_back = re.search(_POINTS_BACK, text[:200]) or self._choices
        return words <= (_POINTING if points_back else _SHORT if is_offered else 0)

    def shares_subject(self, other: "RequestMade") -> bool:
        return not self._names.keys().isdisjoint(other._names)

    def quoted(self, size: int) -> str:
        """Its words within `size` bytes, with the question that they answer."""
        if self.is_plan:
            return condensed(without_markup(self.prompt.text), condensing.in_plan, size)
        text = self.prompt.text
        if self.prompt.label == "answer":  # A note on an answer may repeat it.
            text = "; ".join(dict.fromkeys(text.splitlines()))
        words = condensed(text, condensing.in_request, size)
        room = min(max(size - len(words.encode()), size // 2), _LONGEST_QUESTION)
        question = self._question(room) if self.is_answer else ""
        link = "refusing" if self.prompt.label == "refusal" else "in answer to"
        return f"{words} ({link}: {question})" if question else words

    def outcome(self, size: int) -> str:
        """What the agent concluded."""
        if not (replies := conclusion(self.steps)):
            return ""
        if not is_finished(self.steps):
            # The agent dealt with it among other work, in the remark that takes up its words.
            remarks = [step for step in self.steps if step.kind == REPLY][:_REMARKS_COMPARED]
            told = [step for step in remarks if not re.match("I['’]ll ", step.text)] or replies
            nearest = max(reversed(told), key=lambda step: self._echoes(step.text))
            replies = (
                [nearest] if self._echoes(nearest.text) > 1 + self._echoes(replies[-1].text) else replies
            )
        words = condensed(without_markup("\n".join(one.text for one in replies)), condensing.in_reply, size)
        return f"Agent{'' if is_finished(self.steps) else ', still at work'}: {words}"

    @cached_property
    def _last_reply(self) -> Step | None:
        """None if the agent was at work, and not waiting for an answer."""
        last = next((step for step in reversed(self._before) if step.kind != SUMMARY), None)
        return last if last and last.kind == REPLY else None

    @cached_property
    def _names(self) -> dict[str, float]:
        return names_in([self.prompt.text[:2000]])

    @cached_property
    def _choices(self) -> list[str]:
        text = self.prompt.text[:200].lower()
        ordinals = [str(at + 1) for at, word in enumerate(_ORDINALS) if re.search(rf"the {word}\b", text)]
        return [*re.findall(_CHOICE, text), *ordinals]

    def _echoes(self, text: str) -> int:
        """How many of its words a text uses."""
        return len(self._names.keys() & names_in([text[:2000]]).keys())

    def _question(self, size: int) -> str:
        if self.prompt.label in _ANSWERS:
            calls = (step for step in reversed(self._before) if step.is_call)
            call = next((step for step in calls if step.anchor == self.prompt.anchor), None)
            return clipped(_asked_by(call), size) if call else ""
        reply = self._last_reply
        return condensed(without_markup(reply.text), self._in_question, size) if reply else ""

    def _in_question(self, sentence: Sentence) -> float:
        """An answer is to the option that it names, or else to how the reply ended."""
        names = "|".join(self._choices)
        is_chosen = names and re.match(
            rf"(?i)\W*(?:option |issue )?(?:{names})(?:[.):]| [-–—(|])", sentence.text
        )
        asks = sentence.text.endswith(("?", "？")) and sentence.from_end < 4
        echoes = self._echoes(sentence.text)
        weight = 4 * bool(is_chosen) + 2 * asks + 0.6 * min(echoes, 3) + 0.5 * sentence.is_heading
        return 0 if sentence.is_code and not is_chosen else weight + 3 / (1.5 + sentence.from_end)


def requests_in(steps: list[Step]) -> list[RequestMade]:
    """The requests, the oldest first, with those that a pasted brief quotes from sessions not at hand."""
    found: list[RequestMade] = []
    run: list[Step] = []
    before: list[Step] = []
    refs = {step.ref for step in steps if step.kind == PROMPT}
    for step in steps:
        if step.kind == PROMPT and step.text:
            # A prompt that comes straight after another was led up to by the same steps.
            found.append(RequestMade(step, before := run or before))
            run = found[-1].steps
        else:
            if step.kind == SUMMARY and step.label == "brief":
                found += [RequestMade(prompt, []) for prompt in _pasted(step) if prompt.ref not in refs]
                run = found[-1].steps if found else run
            run.append(step)
    return found


def goal_of(requests: list[RequestMade]) -> int:
    """The position of the request that the work is for: the latest plan, or else the first that tells."""
    plans = [position for position, request in enumerate(requests) if request.is_plan]
    telling = (at for at, one in enumerate(requests) if one.is_telling and not _is_greeting(requests, at))
    return plans[-1] if plans else next(telling, 0)


def _is_greeting(requests: list[RequestMade], position: int) -> bool:
    request, later = requests[position], requests[position + 1 :]
    sequel = next((at for at, one in enumerate(later) if one.is_telling), None)
    # Work that began on a mere "yes" was this request's.
    if sequel is None or request.firmness or any(exchanges.has_work(one.steps) for one in later[:sequel]):
        return False
    said = "\n".join(step.text for step in (later[sequel].prompt, *conclusion(later[sequel].steps)))
    leads_to_work = any(exchanges.has_work(one.steps) for one in later[sequel : sequel + 2])
    return exchanges.is_greeting(request.prompt.text, request.steps, said, leads_to_work)


def is_finished(steps: list[Step]) -> bool:
    """Whether the agent had ended its turn after these steps."""
    last = next((step for step in reversed(steps) if step.kind != SUMMARY), None)
    return bool(last and last.kind == REPLY and not leads_on(last.text))


def conclusion(steps: list[Step]) -> list[Step]:
    """The last reply that does more than announce a move. A mere afterthought comes with the one before."""
    replies = [step for step in steps if step.kind == REPLY][-4:]
    if not is_finished(steps):
        told = [step for step in replies if not leads_on(step.text) or len(step.text) > _BRIEF_REMARK]
        return told[-1:] or replies[-2:]
    if len(replies[-1].text) < _BRIEF_REMARK:
        for earlier in reversed(replies[:-1]):
            had_ended = not steps[steps.index(earlier) + 1].is_call
            if had_ended and len(earlier.text) > 2 * _BRIEF_REMARK:
                return [earlier, replies[-1]]
    return replies[-1:]


def leads_on(text: str) -> bool:
    """Whether a reply ends by announcing the agent's next move."""
    ending = re.split(r"(?<=[.!?])\s+|\n", text[-300:])[-1]
    return not ending.endswith("?") and bool(re.search(_LEADS_ON, ending))


def request_sections(requests: list[RequestMade]) -> list[Section]:
    if not requests:
        return []
    goal, last = goal_of(requests), len(requests) - 1
    # "Go on" and "B" carry on with the last request that said what to do.
    current = next((at for at in range(last, goal, -1) if requests[at].is_telling), goal)
    # Those that the agent has not yet ended a turn on are all under way.
    concluded = next((at for at in range(last - 1, -1, -1) if is_finished(requests[at].steps)), -1)
    under_way = {current, *range(max(concluded + 1, last - _MOST_UNDER_WAY), last)}
    latest_with = {request.prompt.text: position for position, request in enumerate(requests)}
    lines: dict[str, list[BriefLine]] = {_GOAL: [], _BEFORE: [], _SINCE: [], _LATEST: []}
    lookalikes = exchanges.later_lookalikes([request.prompt.text for request in requests])
    has_work = any(exchanges.has_work(request.steps) for request in requests)
    rules: list[RequestMade] = []
    for position, request in enumerate(requests):
        age, heading = last - position, _BEFORE if position < goal else _SINCE
        if position == goal:
            heading, bids = _GOAL, _goal_bids(request, last - current if current == goal else age)
        elif position == last:
            heading, bids = _LATEST, [(100, 130), (92, 400), (84, 700), (50, 1400), (10, 6000)]
        elif (latest_with[request.prompt.text] != position and not request.is_answer) or (
            position < goal and not (request.is_telling or request.firmness)
        ):
            continue
        else:
            # A correction of a rule is as firm as that rule, so that none is quoted without what overrode it.
            is_firm = request.firmness == FIRM or bool(
                request.firmness and any(map(request.shares_subject, rules))
            )
            is_current, age_counted = position in under_way, age + 5 * (position < goal)
            worth = _worth(request, age_counted, is_current, is_firm)
            if lookalikes[position] >= _MOST_ALIKE and not (is_current or request.is_answer):
                worth = min(worth, (56 if is_firm else 34) + 1 / age)
            elif position > goal and _may_be_rule(request, has_work):
                worth = max(worth, 58 + 2 / (1 + age / 30))
            bids = [(worth, 220), (worth - (8 if is_current else 22), 500), (worth - 45, 1200), (5, 6000)]
        if request.firmness == FIRM and not request.is_plan:
            rules.append(request)
        lines[heading].append(BriefLine(request.prompt.ref, request.quoted, bids))
        if age and position >= goal:
            bids = _outcome_bids(request, age, requests[position + 1])
            lines[heading].append(BriefLine(None, request.outcome, bids, follows=True))
    return [Section(heading, found, heading in (_BEFORE, _SINCE)) for heading, found in lines.items()]


def _goal_bids(goal: RequestMade, age: int) -> list[tuple[float, int]]:
    """A session drifts from its opening, so that counts for less with each request since."""
    fading = min(3 * age, 24)
    if goal.is_plan:
        return [(99, 110), (90, 400), (86 - fading, 900), (72 - fading, 1500), (45 - fading, 2400), (8, 9000)]
    return [(99, 110), (89, 280), (84 - fading, 600), (66 - fading, 1300), (8, 9000)]


def _worth(request: RequestMade, age: int, is_current: bool, is_firm: bool) -> float:
    worth = 91 if is_current else max(92 - 5 * age, 46 + 14 / (1 + age / 20))
    if request.firmness:
        worth = max(worth, (76 if is_firm else 60) + 10 / (1 + age / 30))
    elif age > 2 and not (request.is_telling or is_current):
        worth -= 18
    elif age > 2 and not is_current and condensing.only_asks(request.prompt.text):
        worth -= 8
    return worth


def _may_be_rule(request: RequestMade, has_work: bool) -> bool:
    """Whether it may still hold, whatever its wording, since the agent did nothing that would end it."""
    return request.is_telling and exchanges.is_only_acknowledged(request.prompt.text, request.steps, has_work)


def _outcome_bids(request: RequestMade, age: int, following: RequestMade) -> list[tuple[float, int]]:
    worth = max(92 - 9 * age, 40 + 16 / (1 + age / 10)) - 15 * (not is_finished(request.steps))
    if following.is_answer and following.prompt.label not in _ANSWERS:
        # The answer's own line quotes how this ended.
        is_long = sum(len(reply.text) for reply in conclusion(request.steps)) > 2 * _BRIEF_REMARK
        return [(worth - 6, 180), (worth - 40, 400)] if is_long else []
    # Until the agent has got far with the latest request, the one before tells how things stand.
    is_fresh = age == 1 and sum(step.kind == REPLY for step in following.steps) < 3
    return [(worth, 180), (worth - (6 if is_fresh else 24), 480), (worth - (24 if is_fresh else 42), 1000)]


def _asked_by(call: Step) -> str:
    """A call's questions, or what it would have done."""
    if questions := re.findall(r"(?m)^(?:questions: )?question: (.+)", call.text):
        return " ".join(questions)
    if call.commands:
        return f"`{call.commands[0].text}`"
    return f"{call.label} {'' if call.kind == 'plan' else call.text.partition(chr(10))[0]}"


def _pasted(brief: Step) -> list[Step]:
    """The requests that one of our briefs quotes."""
    paragraphs = [
        one for one in brief.text.split("\n\n") if one.startswith((_GOAL, _BEFORE, _SINCE, _LATEST))
    ]
    paragraphs.sort(key=lambda paragraph: not paragraph.startswith(_BEFORE))
    return [
        Step(ref, PROMPT, brief.time, 0, partial(Content, "", text))
        for text, ref in re.findall(r"(?m)^> (\S.*) \[(m[0-9a-f]{16})\]\s*$", "\n".join(paragraphs))
    ]
