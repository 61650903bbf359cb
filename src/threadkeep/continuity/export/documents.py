"""A session as Markdown, HTML or JSON lines. Secrets are masked, and its text stays text."""

import json
import re
from collections.abc import Callable, Iterator
from html import escape

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Message, Session, Transcript, to_json

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
article { border-left: 3px solid #8885; margin: 1rem 0; padding-left: 1rem }
.user { border-color: #38c } .summary { border-color: #c83 }
header, summary { opacity: .7; font-size: .85rem }
pre { white-space: pre-wrap; overflow-wrap: anywhere; margin: .25rem 0; font: inherit }
.tool pre { font: .85rem/1.4 ui-monospace, monospace }
"""


def document(transcript: Transcript, format: str) -> str:
    if format not in FORMATS:
        raise BadRequest(f"There is no format {format!r}", f"Use one of: {', '.join(FORMATS)}")
    return "".join(f"{part}\n" for part in FORMATS[format](transcript))


def _markdown(transcript: Transcript) -> Iterator[str]:
    yield f"# {_inline(_title(transcript.session))}\n\n{_inline(_origin(transcript.session))}"
    for message in transcript.messages:
        yield f"\n## {_inline(_heading(message))}\n"
        # Prose is Markdown already, but must not bring HTML, load images or leave a fence open.
        if (
            message.role == "tool"
            or re.search(r"<[A-Za-z!/?]|!\[|\]\(\s*\w+script:", message.text)
            or message.text.count("```") % 2
        ):
            fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", message.text)))
            yield f"{fence}\n{message.text}\n{fence}"
        else:
            yield "\n".join(f"> {line}" for line in message.text.splitlines())


def _html(transcript: Transcript) -> Iterator[str]:
    title = escape(_title(transcript.session))
    yield '<!doctype html>\n<meta charset="utf-8">\n<meta name="viewport" content="width=device-width">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    yield f"<title>{title}</title>\n<style>{_STYLE}</style>\n<h1>{title}</h1>"
    yield f"<p>{escape(_origin(transcript.session))}</p>"
    for message in transcript.messages:
        heading, body = escape(_heading(message)), f"<pre>{escape(message.text)}</pre>"
        is_folded = message.role == "tool" and len(message.text) > 400
        inner = (
            f"<details><summary>{heading}</summary>{body}</details>"
            if is_folded
            else f"<header>{heading}</header>{body}"
        )
        yield f'<article id="{escape(message.ref)}" class="{message.role}">{inner}</article>'


def _json_lines(transcript: Transcript) -> Iterator[str]:
    """In the shape that `import` reads."""
    for message in transcript.messages:
        said = {"role": message.role, "content": message.text, "label": message.label, "ref": message.ref}
        yield json.dumps(said | {"timestamp": to_json(message.time), "session_id": transcript.session.id})


def _title(session: Session) -> str:
    return session.title or session.id


def _origin(session: Session) -> str:
    return f"{session.client}:{session.id} · {session.project or 'no project'}"


def _heading(message: Message) -> str:
    return " · ".join(filter(None, (message.role, message.label, f"{message.time:%Y-%m-%d %H:%M} UTC")))


def _inline(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&#])", r"\\\1", " ".join(text.split()))


FORMATS: dict[str, Callable[[Transcript], Iterator[str]]] = {
    "markdown": _markdown,
    "html": _html,
    "jsonl": _json_lines,
}
