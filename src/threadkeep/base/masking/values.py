"""Telling a secret value from the code, prose and placeholders that stand in the same places.

The patterns here are Python's, for their lookarounds. None backtracks over more than a few characters.
They compile on first use, since a hook's text seldom needs them.
"""

import re

_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
_RUN = r"[A-Za-z0-9]{8,}"
_HEX = r"(?:0x)?[0-9a-fA-F][0-9a-fA-F:-]{15,}"
_UNSPEAKABLE = r"[^aeiouy]{5}|^[^aeiouy]+$|q[^ul]|[jvxz][^aeiouycpt]"
# Words whose digits say nothing about randomness.
_TECHNICAL = (
    r"(?i)(?:u?int|float|base|bytes|sha|utf|aes|rsa|[ehr]s|uuid|blake|pkcs|argon|pbkdf|oauth|md|ipv|ec|secp|"
    r"(?<![a-z0-9])(?:ed|[uifhpsvx]))[_-]?(?:25519|[124]0[2-9][468]|509|512|384|256(?:k1)?|128|64|58|32|16|[1-8])(?![0-9])"
)
_REFERENCE = (
    r"\$\{|\$\(|\{\{|#\{|%\(|\{\w*\}|\[masked|\.\.\.|…|\*\*\*|•••|<[\w -]{1,40}>|[xX]{5}"
    r"|^(?:\$[A-Z_][A-Z0-9_]*(?:$|[-./:\[\s]|\$[A-Z_]+$)|\$[A-Za-z_:]+\d?(?:$|[-./\[])|\$\d$|%\w+%$|%[sdvq]|\{[\w.]+[}\[(]|\[.*\]$|<.*>$"
    r"|[~.]{1,2}/|/[a-z.]+(?:/|$)|[A-Z]:\\|[a-z][a-z0-9+]{1,12}://|arn:|(?:env|file):|--?[a-z][a-z-]*(?:=|$)|ENC[\[(])"
)
_IDENTIFIERS = r"(?a)[&*@:!+]?[A-Za-z_]\w*+(?:(?:\??\.|->|::)\w++)*+"
_SYMBOL = r"[!#$%&*+=?@^~]"

_JOINED_STAND_IN = (
    r"(?i)test|dummy|fake|wrong|your|(?:some|no|my|new|old|other|bad)(?:secret|pass|pw|token|key)[a-z]{0,8}$"
)

_STAND_IN_WORDS = frozenset(
    """your example sample dummy fake mock test testing placeholder redacted masked hidden removed here todo
    some foo bar baz xxx xxxx invalid wrong bad incorrect insert replace""".split()
)
_SECRET_WORDS = frozenset(
    "password passwords passwd pass pwd pw passphrase secret secrets token tokens key keys apikey credential "
    "credentials auth".split()
)
_PLAIN_WORDS = frozenset(
    """none null nil true false undefined empty default required optional string str text bytes bool boolean
    number integer object any unknown value yes no on off enabled disabled include omit same origin user
    username name my new old the a not set unset api access change me changeme changeit prompt stdin option
    options flag argument and for from with instead auto bearer basic""".split()
)


def words_of(text: str) -> list[str]:
    """The words and numbers of a name in any case convention, in lower case."""
    return [piece.lower() for piece in re.findall(_PIECE, text)]


def is_generated(value: str) -> bool:
    """Whether it looks drawn at random, rather than made of words."""
    if re.fullmatch(_HEX, value):
        return len(set(value)) > 4 or value.isalnum()
    if len(value) < 10 or " " in value:
        return False
    value = re.sub(_TECHNICAL, "-", value) if len(value) < 40 else value
    pieces = words_of(value)
    noise = sum(len(piece) for piece in pieces if not _is_word(piece))
    if noise < 0.35 * sum(map(len, pieces)):
        return False
    return any(len(parts := words_of(run)) > 2 or _has_noise(parts) for run in re.findall(_RUN, value))


def is_words(value: str) -> bool:
    """Whether it is several words or small numbers joined by punctuation, as names are."""
    parts = re.findall("[A-Za-z0-9]+", value)
    return len(parts) > 1 and all(
        len(part) < 4 or (len(part) < 16 and part.isalpha() and all(map(_is_word, words_of(part))))
        for part in parts
    )


def is_labelled(value: str) -> bool:
    """Whether words come with its random part, as in the key of a cache entry."""
    parts = re.split(r"[-_./:]", value)
    return sum(part.islower() and len(part) > 3 and _is_word(part) for part in parts) > 1


def is_mixed(value: str) -> bool:
    """Whether it has letters along with digits or symbols, as a chosen password does."""
    rest = re.sub(_TECHNICAL, "", value)
    return any(map(str.isalpha, rest)) and (any(map(str.isdigit, rest)) or bool(re.search(_SYMBOL, rest)))


def is_stand_in(value: str) -> bool:
    """Whether it only stands for a secret: a variable, a template, a path or a placeholder."""
    if re.search(_REFERENCE, value) and not (len(value) > 40 and "[masked" not in value and _is_dense(value)):
        return True
    if is_generated(value):
        return False
    words = words_of(value)
    if not _STAND_IN_WORDS.isdisjoint(words) or re.match(_JOINED_STAND_IN, value):
        # People build real passwords on such words too, by adding a year or a symbol.
        return not re.search(_SYMBOL, value) and all(word.isalpha() or word in "1234567890" for word in words)
    return (
        value.isascii()
        and not re.search(_SYMBOL, value[1:])
        and _SECRET_WORDS.union(_PLAIN_WORDS).issuperset(words)
    )


def is_literal(value: str) -> bool:
    """For a place where only a password can stand: whether this is one."""
    return len(value) > 2 and not is_stand_in(value)


def is_code(value: str) -> bool:
    """Whether a value without quotes reads as an expression."""
    if value.startswith(("(", "[", "{")):
        return True
    if not (match := re.match(_IDENTIFIERS, value)):
        return False
    head, rest = match.group(), value[match.end() :]
    if rest == "(" or rest.startswith("()"):
        return True
    if is_generated(head) or (is_generated(value) and not re.search(r"[(\[{.]", value)):
        return False
    if rest:
        return rest[0] in "([{<" or (rest[0] in "+*/%|,:)=" and not is_mixed(head))
    return bool(re.search(r"\.|->|::", head)) or not is_mixed(head.lstrip("&*@:!+")) or names_a_secret(head)


def names_a_secret(value: str) -> bool:
    """Whether it reads as the name of a secret, such as `DB_PASSWORD` or `token2`."""
    words = words_of(value)
    if words and words[-1].isdigit() and len(words[-1]) == 1:
        words.pop()
    return not _SECRET_WORDS.isdisjoint(words) and all(map(str.isalpha, words))


def _is_word(piece: str) -> bool:
    return len(piece) > 2 and piece.isalpha() and not re.search(_UNSPEAKABLE, piece)


def _has_noise(pieces: list[str]) -> bool:
    return any(len(piece) > 11 and not _is_word(piece) for piece in pieces)


def _is_dense(value: str) -> bool:
    """A long random value can hold what looks like a template by chance."""
    return (
        len(set(value)) > 24 and is_generated(value) and not value.startswith(("$", "{", "http", "/", "arn:"))
    )
