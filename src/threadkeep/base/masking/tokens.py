"""Tokens that their issuers made recognisable, wherever they stand.

Lengths are lower bounds, below today's, because issuers change them and output gets cut.
"""

from threadkeep.base.masking.rule import Rule, pattern_rule
from threadkeep.base.masking.values import is_generated, is_words

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_DOTTED = r"[A-Za-z0-9_.=-]"
_BASE64 = "[A-Za-z0-9+/=]"
_ANY64 = "[A-Za-z0-9+/=_-]"
_HEX = "[0-9a-fA-F]"
_UPPER = "[A-Z0-9]"

# A word also starts after an escape: in JSON, in a URL, or for a colour.
_WORD_START = r"(?:^|\\[nrt]|\\u00[0-9a-fA-F]{2}|%[0-9A-Fa-f]{2}|\[[0-9;]*m|[^A-Za-z0-9])"

# The kind, how a token starts, and the rest of it.
_PREFIXED = (
    ("1password", "ops_eyJ", _ANY64 + "{40,}"),
    ("1password", "A3-", _UPPER + "{6}-[A-Z0-9-]{27,}"),
    ("adobe", "p8e-", _URLSAFE + "{28,}"),
    ("age", "AGE-SECRET-KEY-", "[A-Z0-9-]{40,}"),
    ("alibaba", "LTAI", _ALNUM + "{12,}"),
    ("anthropic", "sk-ant-", _URLSAFE + "{16,}"),
    ("artifactory", "AKCp|cmVmdG?", _ALNUM + "{50,}"),
    ("atlassian", "AT[AC]TT3|ATBB", _ANY64 + "{24,}"),
    ("aws", "A[KSB]IA|ACCA|A3T[A-Z0-9]", _UPPER + "{16,}"),
    ("aws", "ABSK|bedrock-api-key-", _BASE64 + "{28,}"),
    ("brevo", "x(?:key|smtp)sib-", _URLSAFE + "{40,}"),
    ("clojars", "CLOJARS_", _ALNUM + "{40,}"),
    ("cloudflare", r"v1\.0-", _HEX + "{24}-" + _HEX + "{64,}"),
    ("databricks", "dapi", _HEX + r"{32,}(?:-\d)?"),
    ("defined-networking", "dnkey-", _ANY64 + "{40,}"),
    ("digitalocean", "do[opr]_v1_", _ALNUM + "{20,}"),
    ("docker", "dckr_[po]at_", _URLSAFE + "{20,}"),
    ("doppler", r"dp\.(?:pt|st|sa|ct|scim|audit)\.", _DOTTED + "{36,}"),
    ("dropbox", r"sl\.", _DOTTED + "{120,}"),
    ("duffel", "duffel_(?:test|live)_", _ANY64 + "{30,}"),
    ("dynatrace", r"dt0[a-z]\d\d\.", _DOTTED + "{60,}"),
    ("easypost", "EZ[AT]K", _ALNUM + "{40,}"),
    ("facebook", "EAA[B-Z]", _ALNUM + "{80,}"),
    ("figma", "figd_", _URLSAFE + "{30,}"),
    ("flutterwave", "FLWSECK(?:_TEST)?-?", _URLSAFE + "{12,}"),
    ("fly", "f(?:o1|m1[ar]|m2)_", _ANY64 + "{40,}"),
    ("frame.io", "fio-u-", _ANY64 + "{40,}"),
    ("github", "gh[pousr]_", _ALNUM + "{20,}"),
    ("github", "github_pat_", _URLSAFE + "{20,}"),
    (
        "gitlab",
        "gl(?:pat|ptt|rtr?|dt|ft|cbt|imt|oas|soat|ffct|agent|wt)-|GR1348941",
        _URLSAFE + r"{20,}(?:\.[0-9a-z.]{8,}[0-9a-z])?",
    ),
    ("google", "AIza", _URLSAFE + "{30,}"),
    ("google", r"GOCSPX-|ya29\.(?:c\.)?|1//0", _URLSAFE + "{20,}"),
    ("grafana", "glc_|glsa_|eyJrIjoi", _ANY64 + "{32,}"),
    ("groq", "gsk_", _ALNUM + "{20,}"),
    ("harness", r"[ps]at\.", _URLSAFE + r"{22}\." + _DOTTED + "{40,}"),
    ("heroku", "HRKU-", _URLSAFE + "{30,}"),
    ("hubspot", r"pat-(?:na|eu)\d-", _URLSAFE + "{30,}"),
    ("hugging-face", "hf_|api_org_", _ALNUM + "{20,}"),
    ("infracost", "ico-", _ALNUM + "{32,}"),
    ("intra42", "s-s4t2", _URLSAFE + "{40,}"),
    ("jwt", "ey[AJ]|ewo", _URLSAFE + r"{8,}={0,2}\." + _URLSAFE + r"{8,}={0,2}(?:\." + _URLSAFE + "{8,})+"),
    ("jwt", "ZXlK", _ANY64 + "{48,}"),  # Encoded once more, as in a Kubernetes secret.
    ("langsmith", "lsv2_(?:pt|sk)_", _URLSAFE + "{30,}"),
    ("linear", "lin_(?:api|oauth)_", _ALNUM + "{30,}"),
    ("mailgun", "key-", _HEX + r"{32}\b"),
    ("mapbox", r"sk\.eyJ", _DOTTED + "{40,}"),
    ("netlify", "nf[pcoub]_", _ALNUM + "{30,}"),
    ("new-relic", "NR(?:AK|AA|II|IQ|JS|RA)-", _URLSAFE + "{19,}"),
    ("notion", "ntn_", _ALNUM + "{36,}"),
    ("npm", "npm_", _ALNUM + "{20,}"),
    ("nuget", "oy2", r"[a-z0-9]{43}\b"),
    ("nvidia", "nvapi-", _URLSAFE + "{30,}"),
    ("octopus", "API-", _UPPER + "{25,}"),
    ("openrouter", "sk-or-", _URLSAFE + "{20,}"),
    ("openai", "sk-(?:proj|svcacct|admin)-", _URLSAFE + "{16,}"),
    ("openshift", "sha256~", _URLSAFE + "{40,}"),
    ("perplexity", "pplx-", _URLSAFE + "{20,}"),
    ("pinecone", "pcsk_", _URLSAFE + "{30,}"),
    ("planetscale", "pscale_(?:tkn|oauth|pw)_", _DOTTED + "{30,}"),
    ("posthog", "phx_", _ALNUM + "{30,}"),
    ("postman", "PMAK-", _URLSAFE + "{40,}"),
    ("prefect", "pn[ub]_", _ALNUM + "{30,}"),
    ("pulumi", "pul-", _HEX + "{40,}"),
    ("pypi", "pypi-Ag", _URLSAFE + "{20,}"),
    ("readme", "rdme_", _ALNUM + "{40,}"),
    ("render", "rnd_", _ALNUM + "{24,}"),
    ("replicate", "r8_", _ALNUM + "{30,}"),
    ("rubygems", "rubygems_", _HEX + "{40,}"),
    ("scalingo", "tk-us-", _URLSAFE + "{40,}"),
    ("sendgrid", r"SG\.", _DOTTED + "{32,}"),
    ("sentry", "sntry[suai]_", _ANY64 + "{40,}"),
    ("settlemint", "sm_[aps]at_", _ALNUM + "{16,}"),
    ("shippo", "shippo_(?:live|test)_", _ALNUM + "{30,}"),
    ("shopify", "shp(?:at|ca|pa|ss)_", _ALNUM + "{20,}"),
    ("slack", r"(?:xoxe\.)?xox[a-eoprs]-|xapp-", "[A-Za-z0-9-]{8,}"),
    ("sonar", "sq[upa]_", _ALNUM + "{36,}"),
    ("sourcegraph", "sgp_", _URLSAFE + "{40,}"),
    ("square", "sq0(?:atp|csp)-", _URLSAFE + "{22,}"),
    ("stripe", "[sr]k_(?:live|test|prod)_|whsec_", _ALNUM + "{10,}"),
    ("supabase", "sbp_|sb_secret_", _URLSAFE + "{24,}"),
    ("tailscale", "tskey-", _URLSAFE + "{20,}"),
    ("tavily", "tvly-", _URLSAFE + "{20,}"),
    ("threadkeep-hub", "tkh_", _ALNUM + "{20,}"),
    ("typeform", "tfp_", _DOTTED + "{40,}"),
    ("vault", r"hv[sbr]\.", _URLSAFE + "{24,}"),
    ("xai", "xai-", _URLSAFE + "{20,}"),
    ("yandex", "AQVN|y0_Ag", _URLSAFE + "{35,}"),
    ("api-key", "sk-", _URLSAFE + "{20,}"),  # Many issuers share it.
)

# The kind, a trigger, and the whole token. Ordinary text can come close to these, so they must look random.
_SHAPED = (
    ("airtable", rf"\.{_HEX}{{12}}", rf"pat{_ALNUM}{{14}}\.{_HEX}{{64}}"),
    ("authress", r"\.acc[_-]", rf"[a-z]+_{_ALNUM}+\.{_ALNUM}+\.acc[_-]{_URLSAFE}+\.{_ANY64}{{30,}}"),
    ("azure", r"\dQ~", r"[\w~.-]{3}\dQ~[\w~.-]{30,}"),
    ("clickhouse", "4b1d", rf"4b1d{_ALNUM}{{38}}\b"),
    (
        "discord",
        rf"{_ALNUM}\.[GXY]{_URLSAFE}{{5}}\.",
        rf"[MNO]{_ALNUM}{{23,27}}\.{_URLSAFE}{{6}}\.{_URLSAFE}{{27,}}",
    ),
    ("facebook", r"\d{8}\|", rf"\d{{15,16}}\|{_URLSAFE}{{27,}}"),
    ("jwt", r"\.ey", rf"ey{_URLSAFE}{{16,}}\.ey{_URLSAFE}{{16,}}(?:\.{_URLSAFE}*)?"),  # Unsigned, or cut.
    ("mailchimp", r"-us\d", rf"{_HEX}{{32}}-us\d\d?\b"),
    ("maxmind", "_mmk", rf"{_ALNUM}{{6}}_{_ALNUM}{{29}}_mmk"),
    ("resend", rf"\bre_{_ALNUM}{{8}}_", rf"re_{_ALNUM}{{8}}_{_ALNUM}{{24,}}"),
    ("square", "EAAA", rf"EAAA{_URLSAFE}{{56,}}"),
    ("terraform", r"\.atlasv1\.", rf"{_ALNUM}{{14}}\.atlasv1\.{_ANY64}{{50,}}"),
    ("twilio", f"SK{_HEX}{{4}}", rf"SK{_HEX}{{32}}\b"),
    ("vault", rf"[^A-Za-z0-9]s\.{_ALNUM}{{24}}\b|^s\.|\\ns\.", rf"s\.{_ALNUM}{{24}}\b"),
    # An issuer that we do not know, following the custom.
    (
        "api-key",
        rf"(?:sk|pat|key|api|live|secret|token)_{_ALNUM}{{12}}",
        rf"(?:[a-z]{{2,12}}_)?(?:sk|pat|apikey|live|secret)_{_ALNUM}{{24,}}",
    ),
)


def _is_token(value: str) -> bool:
    """False for names that only start alike, such as the style sheet class `sk-toggleable__label`."""
    return not is_words(value[3:])


def _is_random(value: str) -> bool:
    """False for a digest that starts alike by chance."""
    return is_generated(value) and bool(value.strip("0123456789abcdef"))


RULES: tuple[Rule, ...] = (
    *(
        pattern_rule(kind, rf"(?:{start})", f"{_WORD_START}((?:{start}){rest})", _is_token)
        for kind, start, rest in _PREFIXED
    ),
    *(pattern_rule(kind, trigger, f"{_WORD_START}({token})", _is_random) for kind, trigger, token in _SHAPED),
    pattern_rule("telegram", ":AA", rf"\d:(AA{_URLSAFE}{{32,}})"),
)
