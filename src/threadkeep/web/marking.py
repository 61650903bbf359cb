"""Marking a query's words in HTML that we have made, without disturbing its tags."""

import re
from html import unescape

from markupsafe import Markup, escape

from threadkeep.search.query import parse_query
from threadkeep.search.snippets import SNIPPET_LENGTH, best_stretch, matches

# Our renderers escape both brackets everywhere else, in attributes too.
_TAG = re.compile(r"(<[^>]*>)")


def best_place(text: str, query: str) -> int:
    """Where the stretch begins that a hit's snippet would show."""
    return best_stretch(matches(text, parse_query(query).terms), SNIPPET_LENGTH)[0]


def marked(html: Markup, query: str) -> Markup:
    """The HTML with each match in a `mark`. The one at the best place has the class `best`."""
    if not query.strip():
        return html
    pieces = _TAG.split(str(html))
    texts = [unescape(piece) for piece in pieces[::2]]
    # Matched as a whole, since a phrase may run through several of a highlighter's spans.
    found = matches("".join(texts), parse_query(query).terms)
    best, start = best_stretch(found, SNIPPET_LENGTH)[0], 0
    for number, text in enumerate(texts):
        position = 0
        parts: list[Markup] = []
        for match in found:
            first, last = max(match.start - start, position), min(match.end - start, len(text))
            if first < last:
                mark = '<mark class="best">{}</mark>' if start + first == best else "<mark>{}</mark>"
                parts += escape(text[position:first]), Markup(mark).format(text[first:last])
                position = last
        pieces[2 * number] = "".join((*parts, escape(text[position:])))
        start += len(text)
    return Markup("".join(pieces))
