"""How far the agent got, by its own account: last words, tasks, plans, summaries and dead ends."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from threadkeep.base.model import count_text
from threadkeep.continuity.handoff import condensing
from threadkeep.continuity.handoff.budget import BriefLine, Section, whole
from threadkeep.continuity.handoff.condensing import Weigh, clipped, condensed, tells_finding, without_markup
from threadkeep.continuity.handoff.outline import PROMPT, REPLY, SUMMARY, Step, SubagentReport
from threadkeep.continuity.handoff.requests import conclusion, is_finished, leads_on
from threadkeep.derive.work import TaskList
from threadkeep.formats.work import Plan, Task, Tasks

_OPEN = ("pending", "in_progress", None)
_REMARKS = 12
_REPLIES_SEARCHED = 1500
_DEAD_ENDS = 6
_SHORT_REPLY = 80
_DONE = (
    r"(?i)\b(?:added|implemented|updated|wrote|written|committed|pushed|pass(?:es|ed)?|in place|is done)\b"
)
_CHECKBOX = r"(?m)^\s*(?:[-*]|\d+\.) \[([ xX])\] (.+)"
_HEADING = (
    r"(?m)^(?:#{1,4} +(?:\d+\. )?([^\n:]{3,60}):?|\d+\. +([A-Z][\w ,/&'-]{2,50}):|([A-Z][\w /&'-]{2,40}):$"
    r"|<(\w+)>)"
)
_AHEAD = (
    r"(?i)pending|next|remain|to.?do|open (?:item|work|question|task)|outstanding|in.progress|blocke|plan$"
)
_RULES = r"(?i)constraint|preference|decision"
_PRESENT = r"(?i)current (?:work|state|status)|progress|done|completed"
_PURPOSE = r"(?i)request|intent|goal|objective|task"
_DEAD_END_CUES = (
    "n't",
    "n’t",
    " not ",
    "revert",
    "dead end",
    "ruled out",
    "abandon",
    "herring",
    "no effect",
    "back",
    "tried",
    "attempt",
    "approach",
)
_DEAD_END = (
    r"(?i)\b(?:(?:did|does|wo|will) ?n[o'’]t (?:work|help|fix (?:it|the)|solve|make a difference)|dead end"
    r"|ruled out|red herring|had no effect|abandon(?:ed|ing)|(?:is|was) ?n[o'’]t the (?:cause|culprit)"
    r"|(?:tried|attempt\w*|approach)\b.{0,120}\b(?:but|failed|broke))\b|(?:^|\b(?:i|me|we|so|and|i['’](?:ll"
    r"|m|ve)) )(?:revert|back(?:ed|ing)? out|roll(?:ed|ing)? back).{0,160}(?:\b(?:because|since|broke|fail"
    r"|approach|wrong|worse|instead)|: )"
)


def standing(steps: list[Step], folder: str | None, mask: Callable[[str], str]) -> Section:
    """The agent's last words on the latest request. If it was still at work, its last remarks and call."""
    start = max((at for at, step in enumerate(steps) if step.kind == PROMPT), default=-1) + 1
    latest = [step for step in steps[start:] if step.kind != SUMMARY]
    if not latest:
        return Section("Where it stood", [whole(None, "(no reply yet)", 70)])
    has_ended = is_finished(latest)
    replies = conclusion(latest) if has_ended else [step for step in latest if step.kind == REPLY][-_REMARKS:]
    if has_ended and len(replies) == 1 and len(replies[0].text) < _SHORT_REPLY:  # Such as "Done."
        replies = [
            *[one for one in latest[:-1] if one.kind == REPLY and tells_finding(one.text)][-1:],
            *replies,
        ]
    # What came before the last finding is guesswork, unless it tells of something done.
    finding = max((at for at, step in enumerate(replies) if tells_finding(step.text)), default=0)
    replies = [step for at, step in enumerate(replies) if at >= finding or _tells_of_progress(step.text)]
    lines: list[BriefLine] = []
    for age, step in enumerate(reversed(replies)):
        is_weighty = not age or has_ended or tells_finding(step.text)
        only_announces = len(step.text) < 2 * _SHORT_REPLY and leads_on(step.text) and ". " not in step.text
        worth = max(95 - 5 * age, 75) if is_weighty else 82 - 4 * age - 12 * only_announces
        bids = [(worth, 220), (worth - 13, 600), (worth - 33, 1100), (worth - 70, 3000)]
        fit = partial(_said, step.text, condensing.in_reply)
        lines.insert(0, BriefLine(step.ref if is_weighty else None, fit, bids))
    if not has_ended and sum(step.kind == PROMPT for step in steps) > 1 and (edited := _edited(latest, mask)):
        lines.append(BriefLine(None, partial(clipped, f"(changed for this request: {edited})"), [(73, 200)]))
    if latest[-1].is_call:
        lines.append(
            BriefLine(latest[-1].ref, partial(_last_call, latest[-1], folder), [(77, 130), (30, 300)])
        )
    return Section("Where it stood" if has_ended else "Where it stood, still at work", lines)


def open_tasks(steps: list[Step]) -> list[str]:
    return [str(task.text) for task, _ in _task_list(steps)[1] if task.status in _OPEN]


def task_sections(steps: list[Step]) -> list[Section]:
    """The open and the finished tasks."""
    last, listed = _task_list(steps)
    age = requests_since(steps, last) if last else 0
    pending = [(task, ref) for task, ref in listed if task.status in _OPEN]
    lines = [
        BriefLine(
            ref if not at or ref != pending[at - 1][1] else None,
            partial(clipped, "(in progress) " * (task.status == "in_progress") + str(task.text)),
            [(max(88 - 4 * age, 64) - min(at, 20), 160), (30, 400)],
        )
        for at, (task, ref) in enumerate(pending)
    ]
    done = "; ".join(str(task.text) for task, _ in listed if task.status == "completed")
    worth = max(74 - 8 * age, 30)
    finished = BriefLine(
        last.ref if last else None, partial(clipped, done), [(worth, 240), (worth - 20, 600)]
    )
    return [Section(f"Open work{_as_of(age)}", lines, counts=True), Section("Finished tasks", [finished])]


def plan(steps: list[Step]) -> Section:
    """The latest plan that the agent drew up."""
    for step in reversed(steps):
        for work in step.content.work if step.kind == "plan" else ():
            if isinstance(work, Plan):
                age = requests_since(steps, step)
                worth = max(85 - 5 * age, 45)
                bids = [(worth, 450), (worth - 17, 1000), (worth - 42, 2200)]
                line = BriefLine(step.ref, partial(_said, work.text, condensing.in_plan), bids)
                return Section(f"Plan{', not approved' * step.has_failed}{_as_of(age)}", [line])
    return Section("Plan", [])


def summary(steps: list[Step]) -> Section:
    """What the latest summary says is next, and as room allows, the rest that it says of the work."""
    summaries = [step for step in steps if step.kind == SUMMARY and not step.label and step.text]
    if not summaries:
        return Section("Latest summary", [])
    step = summaries[-1]
    age = requests_since(steps, step)
    text = without_markup(re.sub(r"(?s)<analysis>.*?</analysis>", "", step.text).rpartition("\nSummary:")[2])
    parts = list(_parts(text))
    is_all_there_is = not any(one.kind == PROMPT for one in steps[: steps.index(step)])
    # The more the agent has done since, the likelier it is that what the summary left open is closed.
    since = steps[steps.index(step) + 1 :]
    calls = sum(one.is_call for one in since)
    fading = min(6 * age + calls / 4 + 12 * bool(calls and is_finished(since)), 50)
    worths = {
        _AHEAD: 86 - fading,
        _RULES: 72 - fading / 2,
        _PRESENT: 63 - fading,
        _PURPOSE: 93 if is_all_there_is else 52 - fading,
    }
    lines = []
    for title, body in parts:
        if worth := next((worth for pattern, worth in worths.items() if re.search(pattern, title)), 0):
            bids = [(worth, 320), (worth - 22, 700), (worth - 45, 1500)]
            lines.append(BriefLine(None, partial(_said, f"{title}: {body}", condensing.in_order), bids))
    if not lines:
        worth = 93 if is_all_there_is else 80 - fading
        bids = [(worth, 400), (worth - 22, 900), (worth - 45, 2500)]
        lines.append(BriefLine(None, partial(_said, text, condensing.in_reply), bids))
    warning = f", from {count_text(calls, 'call')} ago, so some may be done" if calls else _as_of(age)
    return Section(f"Latest summary [{step.ref}]{warning}", lines)


def recap(steps: list[Step]) -> Section:
    """The latest of the asides in which some agents say how things stand."""
    for step in reversed(steps):
        if step.kind == SUMMARY and step.label not in ("", "brief"):
            age = requests_since(steps, step)
            bids = [(max(85 - 4 * age, 20), 320), (15, 1000)]
            return Section(
                f"Recap{_as_of(age)}",
                [BriefLine(step.ref, partial(_said, step.text, condensing.in_reply), bids)],
            )
    return Section("Recap", [])


def dead_ends(steps: list[Step]) -> Iterator[BriefLine]:
    """The sentences in which the agent gave up on an approach, the latest first."""
    replies = islice((step for step in reversed(steps) if step.kind == REPLY), _REPLIES_SEARCHED)
    found = ((step, words) for step in replies if (words := _dead_end(step.text)))
    for number, (step, words) in enumerate(islice(found, _DEAD_ENDS)):
        yield BriefLine(step.ref, partial(clipped, words), [(66 - 6 * number, 220), (25 - number, 400)])


def reports(found: list[SubagentReport], steps: list[Step]) -> Section:
    asked = max((step.time for step in steps if step.kind == PROMPT), default=0)
    lines = []
    for number, (title, step) in enumerate(found):
        worth = (67 if step.time >= asked else 42) - 4 * number
        fit = partial(_report, title, step)
        lines.append(BriefLine(step.ref, fit, [(worth, 240), (worth - 30, 700)]))
    return Section("Sub-agents' results", lines)


def requests_since(steps: list[Step], step: Step) -> int:
    return sum(one.kind == PROMPT for one in steps[steps.index(step) :])


def _as_of(age: int) -> str:
    return f", as of {age} requests ago" if age > 1 else ", before the latest request" if age else ""


def _said(text: str, weigh: Weigh, size: int) -> str:
    return condensed(without_markup(text), weigh, size)


def _report(title: str, step: Step, size: int) -> str:
    return f"{clipped(title, 50)}: {_said(step.text, condensing.in_reply, size)}"


def _tells_of_progress(text: str) -> bool:
    return bool(re.search(_DONE, text)) and not tells_finding(text)


def _edited(steps: list[Step], mask: Callable[[str], str]) -> str:
    paths = dict.fromkeys(path for step in reversed(steps) if not step.has_failed for path in step.changed)
    return ", ".join(os.path.basename(mask(path)) for path in islice(paths, _REMARKS))


def _last_call(call: Step, folder: str | None, size: int) -> str:
    subject = call.commands[0].text if call.commands else call.text
    subject = (
        subject.partition("\n")[0] if call.changed else "" if call.kind in ("tasks", "plan") else subject
    )
    subject = subject.removeprefix(f"{folder}/")
    state = ", which failed" if call.has_failed else "" if call.results else ", with no result yet"
    return f"(last call{state}) {clipped(f'{call.label} {subject}', size)}"


def _task_list(steps: list[Step]) -> tuple[Step | None, list[tuple[Task, str]]]:
    """The last change, and the tasks with their refs: the task tools', or else the latest checklist's."""
    tasks, last = TaskList(), None
    refs: dict[str, str] = {}
    for step in steps:
        if step.kind == "tasks" and not step.has_failed:
            for work in step.content.work:
                if isinstance(work, Tasks):
                    last = step
                    refs |= dict.fromkeys(tasks.apply(work, "" if work.is_whole else step.output), step.ref)
    listed = [(task, refs[name]) for name, task in tasks.by_name.items() if task.text]
    return (last, listed) if last and listed else _checklist(steps)


def _checklist(steps: list[Step]) -> tuple[Step | None, list[tuple[Task, str]]]:
    written = (step for step in reversed(steps) if step.kind in (REPLY, SUMMARY, "plan"))
    for step in islice(written, _REPLIES_SEARCHED):
        if "] " in step.text and (boxes := re.findall(_CHECKBOX, step.text)):
            return step, [
                (Task(text, "pending" if mark == " " else "completed"), step.ref) for mark, text in boxes
            ]
    return None, []


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """A summary's titled parts. Within a list of next steps, an item that looks like a title is none."""
    headings = list(re.finditer(_HEADING, text))
    if sum(found[0].startswith("#") for found in headings) > 1:
        headings = [found for found in headings if found[0].startswith("#")]
    for found, following in zip(headings, [*headings[1:], None], strict=False):
        body = re.sub(r"</\w+>", "", text[found.end() : following.start() if following else None]).strip()
        if body:
            yield next(filter(None, found.groups())).strip(), body


def _dead_end(text: str) -> str:
    """The sentence that gives something up, with a neighbour if it is too short to say what."""
    lowered = text.lower()
    if not (any(cue in lowered for cue in _DEAD_END_CUES) and re.search(_DEAD_END, text)):
        return ""
    found = [one for one in condensing.sentences(without_markup(text)) if not one.is_code]
    for at, sentence in enumerate(found):
        if re.search(_DEAD_END, sentence.text) and not re.search(r"(?i)\bif\b|\?$", sentence.text):
            around = found[max(at - 1, 0) : at + 2] if len(sentence.text) < _SHORT_REPLY else [sentence]
            if not re.search(r"(?i)\bif you\b", words := " ".join(one.text for one in around)):
                return words
    return ""
