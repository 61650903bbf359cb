"""What the masker hides and what it leaves. Every secret here is invented when the test runs."""

import base64
import random
import runpy
import string
import time

import pytest
from helpers import CHECKOUT
from hypothesis import given
from hypothesis import strategies as st

from threadkeep.base.masking import MASK, Masker

SYNTAXES = runpy.run_path(str(CHECKOUT / "benchmarks" / "masking_syntaxes.py"))
PLACES = (*SYNTAXES["PASSWORD_PLACES"], *SYNTAXES["TOKEN_PLACES"])
MASKER = Masker()


def invented(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


TOKENS = {
    "github": "ghp_" + invented(36),
    "gitlab": "glpat-" + invented(20),
    "anthropic": "sk-ant-api03-" + invented(95),
    "api-key": "acme_sk_" + invented(32),
    "aws": "AKIA" + invented(16, string.ascii_uppercase + "234567"),
    "stripe": "sk_live_" + invented(24),
    "slack": "xoxb-" + invented(12, string.digits) + "-" + invented(24),
    "azure": "abc8Q~" + invented(34),
    "jwt": ".".join(("eyJ" + invented(20), "eyJ" + invented(40), invented(43))),
    "private-key": base64.b64encode(f"-----BEGIN EC {'PRIVATE'} KEY-----\n{invented(64)}".encode()).decode(),
}

ORDINARY = (
    "function sign(privateKey: Uint8Array, token: Base64String) {}",
    "secretKey: s3Config.secretKey,",
    "    password: Optional[str] = None",
    "db:\n  password: string\n",
    "login(user=user, password=password, netloc=netloc)",
    "hashlib.scrypt(password, salt=salt, n=n1)",
    "manager_password = HTTPPasswordMgr()",
    "assert token == token2",
    "fields = ['password', 'username']",
    'unexpected token: "function"',
    '{"doc_token": "menuDraftDoc", "max_tokens": 409600}',
    '{"url":"https://example.org","review_id":4711,"hunk":"@@ -1 +1 @@"}',
    '{"password": "Enter your password"}',
    f'{{"cache_key": "{invented(32)}", "nextPageToken": "{invented(40)}", "key_id": "{invented(20)}"}}',
    "restored from key: mise-v0-linux-x64-" + invented(40, "0123456789abcdef"),
    "sessionKey: 'agent:main:subagent:0b7c1d52-91aa-4e0f-8a11-5c2f7d9e3b64'",
    "http://localhost:3000?email=a@b.com and http://localhost:4873/@acme/ui",
    "postgres://app:${DB_PASSWORD}@db/shop or postgres://user:password@db/shop",
    'API_KEY=your-api-key-here\nTOKEN=<token>\nSECRET="{{ vault_secret }}"\nDB_PASSWORD=$(cat pw.txt)',
    "CLIENT_SECRET=\nLOG_LEVEL=debug1\nPASSWORD_FILE=/run/secrets/db\nPWD=/home/pat/shop2",
    "Use Bearer authentication, as in `Authorization: Bearer $TOKEN`",
    "All tests pass (67.714s), and we pass cmd.OutOrStdout() on",
    "Give the --password option, or run mysql -u root -p shop",
    "docker run -u 1000:1000 -p 8080:80 app && mkdir -p build2",
    '<label class="sk-toggleable__label sk-toggleable__label-arrow">',
    "commit " + invented(40, "0123456789abcdef"),
    f"It starts with -----BEGIN {'PRIVATE'} KEY-----, so rotate it; it ends with -----END PRIVATE KEY-----",
)


@pytest.mark.parametrize("place", PLACES)
def test_only_the_secret_is_masked(place):
    assert MASKER.mask(place.replace("§", invented(32))) == place.replace("§", MASK)


@pytest.mark.parametrize("password", ["harbor42", "Violet#Mango7!", "x7$" + invented(9), "Test2024!"])
def test_passwords_that_people_choose(password):
    texts = {place: place.replace("§", password) for place in SYNTAXES["PASSWORD_PLACES"]}
    assert [place for place, text in texts.items() if password[:6] in MASKER.mask(text)] == []


@pytest.mark.parametrize(
    "text", ['passphrase = "§ battery staple"', "DB_PASSWORD=§", "db:\n  password: §\n", "password: §9=abc"]
)
def test_a_password_of_plain_words(text):
    assert "swordfish" not in MASKER.mask(text.replace("§", "swordfish"))


@pytest.mark.parametrize("kind", TOKENS)
@pytest.mark.parametrize("place", ["§", "naïve (§).", '{"out":"a\\n§\\n"}', "next%3D§", "\x1b[1m§\x1b[0m"])
def test_tokens_are_masked_wherever_they_stand(kind, place):
    text = place.replace("§", TOKENS[kind])
    assert MASKER.mask(text) == place.replace("§", MASK)
    assert [secret.kind for secret in MASKER.find(text)] == [kind]


@pytest.mark.parametrize("layout", SYNTAXES["KEY_LAYOUTS"])
def test_private_keys_in_any_layout(layout):
    lines = SYNTAXES["key_lines"](random.Random(1))
    shown = MASKER.mask(f"Before.\n{SYNTAXES['KEY_LAYOUTS'][layout](lines)}\nAfter that.")
    assert shown.startswith("Before.") and shown.endswith("After that.")
    assert not any(line[8:24] in shown for line in lines[1:-1])


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_returned_as_it_is(text):
    assert MASKER.mask(text) is text


def test_fields_are_masked_by_their_names():
    def document(secret, token):
        return {
            "password": secret,
            "api_key": [secret],
            "env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "PORT", "value": "8080"}],
            "headers": {"Authorization": f"Bearer {secret}"},
            "owners": {token: "pat"},
            "token_count": 7,
        }

    assert MASKER.mask_json(document(invented(20), TOKENS["github"])) == document(MASK, MASK)


def test_an_own_pattern_that_overlaps_a_token_hides_both():
    assert Masker([r"ACME \w{6}", "mask"]).mask(f"é ACME {TOKENS['github']} é") == f"é {MASK} é"


PIECES = (*(part for place in PLACES for part in place.split("§")), *TOKENS.values(), invented(20), MASK, "é")


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_masking_twice_changes_nothing(text):
    masked = MASKER.mask(text)
    assert MASKER.mask(masked) is masked


@pytest.mark.parametrize(
    "piece",
    ["key", "token=", "password='", "curl ", "://a:", "----BEGIN PRIVATE KEY-----", "cookie: a=b"],
)
def test_time_grows_with_the_length(piece):
    def seconds(repeats):
        start = time.process_time()
        MASKER.mask(piece * repeats)
        return time.process_time() - start

    assert seconds(16_000) < 24 * seconds(2_000) + 0.05
