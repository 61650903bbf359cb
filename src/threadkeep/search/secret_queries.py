"""Queries that hold a secret. The index has only its mask, so such a search must explain itself."""

import re

from threadkeep.base.masking import Masker

HOLDS_SECRET = (
    "The query holds a secret, which was left out: secrets are masked and not searchable. "
    "`threadkeep secrets` lists the sessions that hold one."
)
MAY_BE_SECRET = (
    "If that is a secret: secrets are masked and not searchable. "
    "`threadkeep secrets` lists the sessions that hold one."
)

# Plain words hold no secret of a built-in kind, which spares most searches from loading the rules.
_NOT_PLAIN = r"\S{16}|[:=]|[A-Za-z]\d|\d[A-Za-z]|(?:^|\s)-|['\"][^\s'\"]+['\"]"


def without_secrets(query: str, masker: Masker) -> str:
    """The query with its secrets taken out, or the same object if it has none."""
    if masker.own_patterns or re.search(_NOT_PLAIN, query):
        return masker.mask(query, lambda secret: b" ")
    return query


def may_be_secret(query: str) -> bool:
    """Whether it is one random word, which may have been masked for the name that it stood after."""
    from threadkeep.base.masking.values import is_generated

    return is_generated(query.strip().strip('"'))
