"""Credentials in the places that a protocol or a file format gives them."""

import re
from collections.abc import Iterator

from threadkeep.base.masking.rule import Found, Rule, compiled, pattern_rule
from threadkeep.base.masking.values import (
    is_generated,
    is_literal,
    is_mixed,
    is_stand_in,
    is_words,
    names_a_secret,
)

_QUOTE = r"""\\*["'`]"""
_HEADER_END = rf"(?:{_QUOTE})?\]?[ \t]*(?:[:=,]|=>)[ \t]*(?:{_QUOTE})?"
_CREDENTIAL = r"([A-Za-z0-9._~+/=:|%@-]{7,}[A-Za-z0-9=_-])"
_IN_URL = r"""[^\s"'`<>\\]"""
_USER = r"""[^\s"'`<>\\/:?#]*"""
_WORD = r"""([^\s"'`\\]+)"""
_IN_OTHER_LANGUAGES = "密码|密碼|密钥|口令|パスワード|비밀번호|ароль|ontraseña|enha|ot de passe|ennwort"

_COOKIES = rf"""(?:(?i:cookie){_HEADER_END}|(?:--cookie| -b) (?:{_QUOTE})?)([\w.-]+=[^\r\n"'`\\]+)"""
_COOKIE = rb"(?<![\w.-])([\w.-]++)=([^;\s]{8,})"
_SESSION_COOKIE = rb"(?i)sess|sid|auth|token|jwt|login|remember"

_MANIFEST = r"""\bkind["']?: *["']?Secret\b"""
_DATA = rb"""(?:data|stringData)["']?:[ {]*\r?$"""
_ENTRY = rb"""[\w.-]++["']?: +["']?([^\s"']{4,})["']?,?\r?$"""
_INDENT = rb"""(?: *\d+(?:\xe2\x86\x92|\t))?[+-]?( *)["']?"""


def _is_url_password(value: str) -> bool:
    """False for a port that an address with an `@` follows."""
    return is_literal(value) and not re.match(r"\d{1,5}(?:[/?#,)]|$)", value)


def _is_credential(value: str) -> bool:
    """False for the prose and the variables that also follow "Bearer"."""
    if is_stand_in(value):
        return False
    is_encoded = value.endswith("=") and not value.islower()
    return (
        is_generated(value)
        or is_encoded
        or (is_mixed(value) and not is_words(value))
        or (len(value) > 19 and value.isalnum() and not names_a_secret(value))
    )


def _find_cookies(data: bytes) -> Iterator[Found]:
    for header in compiled(_COOKIES).finditer(data):
        for cookie in re.compile(_COOKIE).finditer(data, *header.span(1)):
            value = cookie.group(2).decode(errors="replace")
            if _is_credential(value) and (re.search(_SESSION_COOKIE, cookie.group(1)) or is_generated(value)):
                yield "cookie", *cookie.span(2)


def _find_in_manifests(data: bytes) -> Iterator[Found]:
    """The values under `data` in a Kubernetes secret, whatever their names."""
    start = 0
    for document in data.split(b"---"):
        if compiled(_MANIFEST).search(document):
            yield from _entries(document, start)
        start += len(document) + 3


def _entries(document: bytes, start: int) -> Iterator[Found]:
    depth = None
    for line in document.split(b"\n"):
        if indent := re.match(_INDENT, line):
            if depth is None or len(indent.group(1)) <= depth:
                depth = len(indent.group(1)) if re.compile(_DATA).match(line, indent.end()) else None
            elif (entry := re.compile(_ENTRY).match(line, indent.end())) and is_literal(
                entry.group(1).decode(errors="replace")
            ):
                yield "kubernetes-secret", start + entry.start(1), start + entry.end(1)
        start += len(line) + 1


RULES = (
    pattern_rule(
        "webhook",
        r"hooks\.(?:slack|zapier)|/webhook",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
        r"|\.office\.com/webhook(?:b2)?|hooks\.zapier\.com/hooks/catch)/([\w@+/-]{20,})",
        lambda value: not is_stand_in(value),
    ),
    # The password runs to the last `@` before the host, unless a path comes between.
    pattern_rule(
        "url-password",
        rf"://{_USER}:{_IN_URL}*@",
        rf"""://{_USER}:([^\s"'`<>\\@]+(?:@[^\s"'`<>\\@/?,]*)*)@[\w\[$%{{/]""",
        _is_url_password,
    ),
    pattern_rule(
        "url-password", r"://[\w-]+(?::[\w-]*)?@", r"://([\w-]{20,})(?::|:x-oauth-basic)?@", is_generated
    ),
    pattern_rule("url-password", r"@(?:tcp|unix)\(", rf"\w:({_IN_URL}+)@(?:tcp|unix)\(", is_literal),
    pattern_rule(
        "url-password",
        "oracle:thin:|sqlplus ",
        rf"(?:oracle:thin:|sqlplus (?:-\w+ )?)\w+/({_IN_URL}+)@",
        is_literal,
    ),
    pattern_rule(
        "authorization",
        "(?i:authorization)",
        rf"(?i:authorization){_HEADER_END}(?:[A-Za-z-]{{3,12}} +)?{_CREDENTIAL}",
        _is_credential,
    ),
    pattern_rule("authorization", "[Bb]earer ", rf"[Bb]earer +{_CREDENTIAL}", _is_credential),
    Rule("(?i:cookie)| -b ", _find_cookies),
    pattern_rule(
        "cookie",
        "(?i:sess(?:ion)?(?:id)?|sid)=",
        r"(?:PHPSESSID|JSESSIONID|\bsessionid|connect\.sid|\w_session)=([\w%.+/=-]{20,})",
        is_generated,
    ),
    Rule(_MANIFEST, _find_in_manifests),
    pattern_rule(
        "password",
        _IN_OTHER_LANGUAGES,
        rf"(?:{_IN_OTHER_LANGUAGES})[* ]*(?:[:=]|：|是|为|は)[*`\"' ]*([!#-&(-_a-~]{{6,}})",
        lambda value: is_literal(value) and is_mixed(value),
    ),
    # .netrc
    pattern_rule(
        "password",
        r"machine \S+\s+(?:login|password) ",
        rf"machine \S+\s+(?:login \S+\s+)?password[ \t]+{_WORD}",
        is_literal,
    ),
    # .pgpass
    pattern_rule(
        "password",
        r":(?:[56]43\d|\*):",
        rf"(?m)^[\w.*-]+:(?:[56]43\d|\*):[\w*-]+:[\w*-]+:{_WORD}$",
        is_literal,
    ),
    # SQL
    pattern_rule(
        "password",
        r"(?i:identified |password \\?')",
        r"(?i:identified (?:with \w+ )?by|(?:user|role) \S+(?: \w+)* password) \\?'([^'\n\\]+)\\?'",
        is_literal,
    ),
    # A user and a password, as HTTP and database libraries take them.
    pattern_rule(
        "password",
        r"(?:auth ?= ?|Auth|Credentials?|login)\(",
        rf"""(?:auth ?= ?|Auth|Credentials?|\.login)\([^,()\n]+, ?{_QUOTE}{_WORD}{_QUOTE}\)""",
        is_literal,
    ),
)
