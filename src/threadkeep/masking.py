"""Hide secrets in text that is indexed or shown. The archive keeps the original."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from threadkeep.errors import BadSetting
from threadkeep.fs.encoding import well_formed
from threadkeep.model import Json

MASK = "[masked]"

# Recognisable by shape alone: the whole match is the secret.
_TOKENS = (
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"
    r"(?:(?s:.*?)-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|(?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})*)",
    r"\b(?:sk|xai|pplx)-[A-Za-z0-9_-]{20,}",
    r"\b(?:[sr]k_(?:live|test)|whsec|gsk|hf|npm|gh[pousr]|tkh|dop_v1|shpat)_[A-Za-z0-9]{20,}",
    r"\b(?:github_pat_|glpat-|pypi-Ag|ya29\.|GOCSPX-)[A-Za-z0-9_-]{20,}",
    r"\b(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"\bAIza[A-Za-z0-9_-]{30,}",
    r"\bSG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
    r":AA[A-Za-z0-9_-]{33}\b",  # A Telegram bot's token, after its id.
)

_NAME = r"(?i:secret|passw(?:or)?d|passphrase|(?:api|access|private|secret)[_-]?key|token)"
_BARE = r"""[^\s"'`,;&()<>\[\]{}$\\]"""
_END = r"""(?:[\s"'`,;&)}\]\\]|$)"""
_LETTER_AND_DIGIT = rf"(?:{_BARE}*[A-Za-z][!-/_@]?[0-9]{_BARE}*|{_BARE}*[0-9][A-Za-z]{_BARE}*)"

# Recognisable by what precedes them: the one group is the secret. Code such as
# `token = parse(line)` must stay searchable, so a bare value has to look like a secret.
_VALUES = (
    rf"(?:SECRET|PASSW(?:OR)?D|_PASS|_PWD|(?:API|ACCESS|PRIVATE|SECRET)_?KEY|TOKEN)=({_BARE}{{6,}})",
    rf"""{_NAME}\\?["']? ?[:=] ?\\?["']([^\s"'$<{{\\][^\s"'\\]{{5,}})\\?["']""",
    rf"{_NAME} ?[:=] ?({_LETTER_AND_DIGIT}){_END}",
    rf"--(?:password|token|api-key|secret)[ =]({_LETTER_AND_DIGIT}){_END}",
    r"\b(?:Bearer|(?i:authorization): (?:Basic|[Tt]oken|bearer)) ([A-Za-z0-9._~+/=-]{16,})",
    r"://[^\s/:@]*:([^\s/@$]{3,})@",
    r"hooks\.slack\.com/services/([A-Za-z0-9/]{20,})",
)
_SHORTEST_VALUE = 4


class Masker:
    """Finds the built-in kinds of secret and the user's own patterns, in linear time."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self.own_patterns = patterns

    def mask(self, text: str, mark: Callable[[bytes], bytes] = lambda secret: MASK.encode()) -> str:
        """`mark` gives what stands for each secret."""
        masked = data = text.encode()
        for pattern, by_group in self._patterns:
            if pattern.search(masked):
                masked = pattern.sub(partial(_mask_group if by_group else _mask_match, mark), masked)
        return text if masked is data else masked.decode(errors="replace")

    def mask_json(self, value: Json, name: str = "") -> Json:
        if isinstance(value, dict):
            return {field: self.mask_json(item, field) for field, item in value.items()}
        if isinstance(value, list):
            return [self.mask_json(item) for item in value]
        if not isinstance(value, str):
            return value
        lead = f"{well_formed(name)}: "  # A field's name may be all that gives a secret away.
        return self.mask(lead + well_formed(value)).removeprefix(lead)

    @cached_property
    def _patterns(self) -> list[tuple[Any, bool]]:
        import re2

        options = re2.Options()
        options.log_errors = False
        options.max_mem = 32 << 20
        patterns = [(re2.compile("|".join((*_TOKENS, *_VALUES)).encode(), options), True)]
        for own in self.own_patterns:
            try:
                patterns.append((re2.compile(own.encode(), options), False))
            except re2.error as error:
                reason = error.args[0].decode(errors="replace")
                raise BadSetting(
                    f"secret_patterns has a pattern that cannot be used: {reason}",
                    "Write it in RE2 syntax, which has no lookarounds or backreferences",
                ) from error
        return patterns


def _mask_match(mark: Callable[[bytes], bytes], match: Any) -> bytes:
    return mark(match.group()) if match.group() else b""


def _mask_group(mark: Callable[[bytes], bytes], match: Any) -> bytes:
    if match.lastindex is None:
        return mark(match.group())
    found: bytes = match.group()
    start, end = (position - match.start() for position in match.span(match.lastindex))
    return found if end - start < _SHORTEST_VALUE else found[:start] + mark(found[start:end]) + found[end:]
