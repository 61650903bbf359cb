"""Markdown and code as HTML. HTML within them stays text, and no image is loaded."""

import re
from collections.abc import Iterator
from functools import cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight  # type: ignore[import-untyped]
from pygments.formatters import HtmlFormatter  # type: ignore[import-untyped]
from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]

from threadkeep.base.model import HUB_NOTE_PREFIX, NOTE_PREFIX
from threadkeep.librarian.evidence import CITATION
from threadkeep.notes.links import ELSEWHERE
from threadkeep.notes.paths import resolve
from threadkeep.web.templating import url

# Lexers backtrack, and a transcript may hold anything. So only well-worn ones run, on short texts.
_LANGUAGES = (
    "bash c c++ console cpp cs csharp css diff docker dockerfile elixir go haskell hcl html ini java "
    "javascript js json jsx kotlin lua make makefile nix php powershell py python rb rs ruby rust scala "
    "sh shell sql swift terraform toml ts tsx typescript xml yaml yml zig zsh"
)
_CODE_LENGTH = 8000
_LINE_LENGTH = 1000
_PROSE_LENGTH = 200_000
_OUTSIDE = re.compile(r"https?://|mailto:", re.I)
_FORMATTER = HtmlFormatter(nowrap=True)


def prose(text: str, note: str | None = None, prefix: str = "") -> Markup:
    """Links within the note at the path `note` lead to other notes, whose paths are given `prefix`."""
    if len(text) > _PROSE_LENGTH:
        return Markup("<pre>{}</pre>").format(text)
    parser = _parser(breaks=note is None)
    return Markup(parser.renderer.render(_safe_blocks(parser, text, note, prefix), parser.options, {}))


def cited(answer: str) -> Markup:
    """The librarian's words, in which each bare ref or concept's path is a link."""
    parser = _parser(breaks=True)
    blocks = _safe_blocks(parser, answer[:_PROSE_LENGTH], "/", "")
    for block in blocks:
        block.children = block.children and list(_with_citations(block.children))
    return Markup(parser.renderer.render(blocks, parser.options, {}))


def code(text: str, language: str) -> Markup:
    is_tame = len(text) <= _CODE_LENGTH and all(len(line) <= _LINE_LENGTH for line in text.split("\n"))
    if not is_tame or language.lower() not in _LANGUAGES.split():
        return escape(text)
    return Markup(highlight(text, get_lexer_by_name(language.lower(), stripnl=False), _FORMATTER))


@cache
def _parser(breaks: bool) -> MarkdownIt:
    options = {"html": False, "breaks": breaks, "highlight": lambda text, name, _: str(code(text, name))}
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"])


def _safe_blocks(parser: MarkdownIt, text: str, note: str | None, prefix: str) -> list[Token]:
    blocks = parser.parse(text)
    for block in blocks:
        if block.type in ("heading_open", "heading_close"):
            block.tag = f"h{min(int(block.tag[1]) + 1, 6)}"  # The page has its own h1.
        if alignment := block.attrs.pop("style", None):  # The page's policy forbids inline styles.
            block.attrs["class"] = str(alignment).removeprefix("text-align:")
        if block.children:
            block.children = [safe for token in block.children for safe in _disarmed(token, note, prefix)]
    return blocks


def _with_citations(tokens: list[Token]) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        depth += (token.type == "link_open") - (token.type == "link_close")
        if depth or token.type != "text":
            yield token
            continue
        for number, piece in enumerate(re.split(f"({CITATION})", token.content)):
            text = Token("text", "", 0, content=piece)
            address = url("/note" if piece.endswith(".md") else "/session", ref=piece)
            link = Token("link_open", "a", 1, attrs={"href": address}), text, Token("link_close", "a", -1)
            yield from link if number % 2 else [text]


def _disarmed(token: Token, note: str | None, prefix: str) -> list[Token]:
    if token.type == "image":
        label = Token("text", "", 0, content=f"[image: {token.content or 'not loaded'}]")
        link = Token("link_open", "a", 1, attrs=_link(str(token.attrs["src"]), None))
        return [link, label, Token("link_close", "a", -1)]
    if token.type == "link_open":
        token.attrs = _link(str(token.attrs["href"]), note, prefix)
    return [token]


def _link(address: str, note: str | None, prefix: str = "") -> dict[str, str | int | float]:
    if _OUTSIDE.match(address):
        return {"href": address, "title": address, "rel": "noreferrer noopener", "target": "_blank"}
    target = unquote(re.split("[#?]", address.removeprefix(NOTE_PREFIX))[0])
    is_note = (
        (note or address.startswith(NOTE_PREFIX)) and target.endswith(".md") and not ELSEWHERE.match(target)
    )
    if is_note and address.startswith(HUB_NOTE_PREFIX):
        return {"href": url("/note", ref=target)}
    if is_note and (path := resolve(target, note or "/")):
        return {"href": url("/note", ref=prefix + path)}
    return {"title": unquote(address)}  # A file on the agent's disk is no address here.
