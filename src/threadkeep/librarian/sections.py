"""Replacing one section of a Markdown text. A line of code that starts with # is no heading."""

from itertools import pairwise

from markdown_it import MarkdownIt

from threadkeep.tuples import NamedTuple


class _Heading(NamedTuple):
    level: int
    start: int
    end: int
    name: str


def with_section(body: str, heading: str, content: str) -> str:
    """The body with one section replaced, up to the next heading of its level, or else appended."""
    title, lines, headings = heading.strip().lstrip("#").strip(), body.split("\n"), _headings(body)
    opening = next(iter(_headings(content := content.strip("\n"))), None)
    if opening and opening.start == 0 and opening.name == title.casefold():
        content = "\n".join(content.split("\n")[opening.end :]).strip("\n")
    if not (found := min((each for each in headings if each.name == title.casefold()), default=None)):
        return f"{body}\n\n# {title}\n\n{content}"
    later = (each.start for each in headings if each.start > found.start and each.level <= found.level)
    return "\n".join((*lines[: found.end], "", content, "", *lines[next(later, len(lines)) :]))


def _headings(text: str) -> list[_Heading]:
    blocks = MarkdownIt("commonmark").parse(text)
    return [
        _Heading(
            level=int(block.tag[1]),
            start=block.map[0],
            end=block.map[1],
            name=inline.content.strip().casefold(),
        )
        for block, inline in pairwise(blocks)
        if block.type == "heading_open" and block.level == 0 and block.map
    ]
