"""What a name says about its value, and how much the value must then look like a secret."""

from enum import Enum, auto
from functools import lru_cache

from threadkeep.base.masking import values

_PASSWORDS = (
    "password passwd passphrase passcode passwort storepass keypass requirepass masterauth sshpass mnemonic"
).split()
_SHORT_PASSWORDS = ("pass", "pwd", "pw", "psk")
_KEY_PURPOSES = frozenset(
    """api access secret private priv auth app application client master signing sign encryption encrypt
    crypto license licence account shared preshared subscription service admin consumer hmac aes jwt webhook
    deploy write ingest integration role security""".split()
)
_HINTS = ("key", "auth", "authorization", "credential", "credentials", "creds", "sig", "pat")
# Their credentials have no prefix, and often go by the service's name alone.
_SERVICES = frozenset(
    """adafruit airtable algolia alibaba artifactory asana atlassian bitbucket cloudflare codecov cohere
    coinbase confluent contentful contribsys datadog discord dropbox facebook fastly finnhub flickr heroku
    hubspot intercom jfrog jira kraken kucoin launchdarkly linkedin mailchimp mailgun mattermost messagebird
    sumologic looker netlify newrelic okta openai plaid rapidapi sendbird sentry snyk sonar telegram travis
    twilio twitch twitter yandex zendesk""".split()
)
# These may follow the telling word without changing what it says.
_NEUTRAL = frozenset(
    "base data value val string str text plain raw hex b prod production dev staging live old new".split()
)
# With one of these after the telling word, the name is of something about a secret.
_ABOUT = frozenset(
    """id ids name names file path dir url uri endpoint type kind count length len size limit usage field
    header prefix suffix pattern regex format hash digest sha checksum fingerprint version ref arn address
    index label time at expiry expires ttl policy mode method algorithm alias commit uuid""".split()
)
# With one of these before it, a key or a token grants nothing.
_HARMLESS = frozenset(
    """public pub publishable site cache primary foreign sort partition idempotency object row map dedupe
    lookup routing host gpg page next continuation cursor pagination sync doc document cancellation design
    pad eos bos unk sep cls mask stop unexpected""".split()
)

# An RE2 pattern for the words that can give a name a sense.
TELLING = (
    "(?i:pass(?:word|wort|wd|phrase|code)?|pwd?|psk|secret|token|key|auth(?:orization)?|cred(?:s|entials?)"
    f"|sig(?:nature)?|_pat|mnemonic|{'|'.join(sorted(_SERVICES))})"
)


class Sense(Enum):
    """What a name calls its value. The member's value is the kind of secret."""

    PASSWORD = "password"
    SECRET = "secret"
    TOKEN = "token"
    HINT = "key"


class Position(Enum):
    """What else could stand where a value does."""

    LITERAL = auto()  # Nothing: it is quoted, or the syntax has no expressions.
    LINE = auto()  # It ends a line of its own, as in YAML, so perhaps a type.
    EXPRESSION = auto()  # Code or prose.
    NEARBY = auto()  # Anything: it only follows the name.


@lru_cache(maxsize=4096)
def sense_of(name: str) -> Sense | None:
    """None for a name that suggests no secret."""
    words = [word for word in values.words_of(name) if not word.isdigit()]
    while len(words) > 1 and words[-1] in _NEUTRAL:
        words.pop()
    is_of_service = any(service in "".join(words) for service in _SERVICES)
    if is_of_service and words[-2:] in (["client", "id"], ["access", "id"], ["api", "id"]):
        return Sense.HINT  # Half of a credential, as an AWS key id is.
    if not words or words[-1] in _ABOUT or name in ("PWD", "OLDPWD", "PASS"):
        return None
    if sense := _sense_at_end(words):
        is_harmless = sense in (Sense.TOKEN, Sense.HINT) and not _HARMLESS.isdisjoint(words[-2:])
        return None if is_harmless else sense
    is_telling = any(_sense_at_end(words[:end]) not in (None, Sense.HINT) for end in range(1, len(words)))
    return Sense.HINT if is_telling or is_of_service else None


def is_secret(sense: Sense, value: str, place: Position) -> bool:
    """Whether a value is a secret, given its name's sense and its place."""
    if len(value) < _shortest(sense, place) or values.is_stand_in(value):
        return False
    if " " in value:
        return sense is Sense.PASSWORD and place is Position.LITERAL and _is_passphrase(value)
    if sense is Sense.HINT and values.is_labelled(value):
        return False
    if values.is_generated(value):
        return place is Position.LITERAL or not values.is_code(value)
    if sense is Sense.HINT or (
        place is not Position.LITERAL and values.is_code(value) and not _is_plain(value, place)
    ):
        return False
    if values.is_mixed(value):
        is_chosen = sense is Sense.PASSWORD or (sense is Sense.SECRET and place is Position.LITERAL)
        return is_chosen or not values.is_words(value)
    if sense is Sense.TOKEN or (place is Position.LINE and sense is not Sense.PASSWORD):
        return False
    is_name = values.names_a_secret(value) and (value.isupper() or "_" in value or "." in value)
    return place in (Position.LITERAL, Position.LINE) and not is_name


def is_secret_field(name: str, value: str) -> bool:
    """Whether a string is a secret as a whole, given the name of its field in structured data."""
    sense = sense_of(name[-80:])
    return (
        sense is not None and "\n" not in value.strip() and is_secret(sense, value.strip(), Position.LITERAL)
    )


def _sense_at_end(words: list[str]) -> Sense | None:
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    if last.endswith(tuple(_PASSWORDS)) or last in _SHORT_PASSWORDS:
        return Sense.PASSWORD
    if last.endswith("secret"):
        return Sense.SECRET
    if last.endswith("key") and (last.removesuffix("key") or before).endswith(tuple(_KEY_PURPOSES)):
        return Sense.SECRET
    if last.endswith("token"):
        return Sense.TOKEN
    return Sense.HINT if last in _HINTS or (last == "signature" and before in ("", "amz", "goog")) else None


def _shortest(sense: Sense, place: Position) -> int:
    if sense is Sense.PASSWORD:
        return 6 if place is Position.NEARBY else 4
    return 14 if sense is Sense.HINT or place is Position.NEARBY else 6


def _is_passphrase(value: str) -> bool:
    """False for a label or a message about a password."""
    is_sentence = value[0].isupper() and not values.is_mixed(value)
    words = value.split(" ")
    return not is_sentence and all(word[:1].isalnum() for word in words) and "pass" not in value.lower()


def _is_plain(value: str, place: Position) -> bool:
    """Whether it is one lower-case word that ends a line, which is seldom a type."""
    return (
        place is Position.LINE
        and len(value) > 5
        and value.isalpha()
        and value.islower()
        and "pass" not in value
    )
