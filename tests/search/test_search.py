import subprocess
from datetime import UTC, date, datetime

import pytest
from agents import Claude, Pi
from helpers import holders, repository, snippets, texts
from hypothesis import given
from hypothesis import strategies as st

from threadkeep import BadRequest, BadSetting, Memory

FINDS = {
    "why did we drop redis?": "We dropped Redis because eviction lost carts.",
    "migrating": "The migration finished overnight.",
    "retry": "Raise maxRetryCount to five.",
    "max_retry_count": "Raise maxRetryCount to five.",
    "MAXRETRYCOUNT": "Raise maxRetryCount to five.",
    "server": "The HTTPServer never starts.",
    "parseInvoiceRow": "It fails in parse_invoice_row only.",
    "src/main.py": "Look at /work/shop/src/main.py:12 first.",
    "--force": "Push it with --force today.",
    "#123": "That closes #123 at last.",
    ".env": "Never commit the .env file.",
    "don't": "Please don’t touch it.",
    "C++": "It is written in C++ mostly.",
    'unclosed "quote': "A quote that never ends.",
    "AND OR NOT (": "and or not",
    "resume cafe": "Un résumé au café.",
    "résumé": "Un re\u0301sume\u0301 décomposé.",
    "strasse": "Die Straße ist gesperrt.",
    "lodz": "Biuro w Łódź.",
    "ОШИБКА": "Это ошибка сервера.",
    "结算": "购物车结算页面的提示",
    "データベース": "昨日データベースを移行した",
    "데이터": "데이터를 옮겼다",
    "ภาษา": "ฉันพูดภาษาไทย",
    "redis": "我们放弃了Redis缓存",
    "🚀": "Shipped 🚀 today",
    "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b": "Reverted 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b there.",
}


@pytest.mark.parametrize("query", FINDS)
def test_finds_and_shows_the_match_however_deep(home, searcher, query):
    padding = "Lorem ipsum — dolor ñ. " * 60
    wanted = Claude(home).assistant(f"{padding}{FINDS[query]} {padding}")
    Claude(home).assistant("Something else entirely, 你好.")
    searcher.sync()
    (hit,) = searcher.search(query)
    assert hit.session == wanted.id
    assert FINDS[query].replace("e\u0301", "é") in hit.snippet and len(hit.snippet) < (
        320 if query.count(" ") < 2 else 410
    )


def test_more_of_the_words_rank_higher_and_none_is_required(home, searcher):
    for text in ("kafka lag grew", "the consumer restarted", "kafka consumer lag doubled"):
        Claude(home).user(text)
    searcher.sync()
    found = snippets(searcher, "what about the kafka consumer lag, zzzunknown?")
    assert found == ["kafka consumer lag doubled", "kafka lag grew", "the consumer restarted"]


def test_a_filter_that_admits_everything_changes_no_score(home, searcher):
    for number in range(150):
        words = [
            "cart_total" if number % 3 else "total cart",
            "overflow" * (number % 2),
            "and so on " * number,
        ]
        Claude(home).user(" ".join(words))
    searcher.sync()
    plain, filtered = (
        {hit.ref: hit.score for hit in searcher.search("cart_total overflow", 200, **filters)}
        for filters in ({}, {"client": "claude-code"})
    )
    assert len(plain) == 150 and plain == pytest.approx(filtered, abs=0.001)


def test_phrase_is_required_and_exact(home, searcher):
    for text in ("connection reset by peer", "reset the connection", "peer review"):
        Claude(home).user(text)
    searcher.sync()
    assert snippets(searcher, '"connection reset" peer') == ["connection reset by peer"]
    assert snippets(searcher, "“Connection, reset”") == ["connection reset by peer"]


@pytest.mark.parametrize(
    ("query", "exact", "near"),
    [
        ("--force", "run git push --force now", "force force"),
        ("user_id", "the user_id is null here", "id of a user"),
    ],
)
def test_exact_form_outranks_its_words(home, searcher, query, exact, near):
    Claude(home).user(exact)
    Claude(home).user(near)
    searcher.sync()
    assert snippets(searcher, query) == [exact, near]


def test_word_forms_reach_tool_output(home, searcher):
    Claude(home).shell("make", "3 timeouts occurred")
    searcher.sync()
    assert snippets(searcher, "timeout") == ["3 timeouts occurred"]


def test_repeats_in_a_session_do_not_use_up_the_limit(home, searcher):
    noisy = Claude(home)
    for _ in range(120):
        noisy.shell("ls", "llama")
    Claude(home).shell("ls", "a llama among many other words")
    searcher.sync()
    assert len(searcher.search("llama", limit=2)) == 2


@pytest.fixture(scope="module")
def small_memory(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    Claude(home).user("alpha béta 中文 " * 40).shell("ls -la", "camelCase 🚀 \x1b[31mred\x1b[0m")
    with Memory.open(env={"HOME": str(home)}) as memory:
        memory.sync()
        yield memory


@given(
    st.lists(
        st.text() | st.sampled_from(['"', "alpha", "中", "🚀", "\ud83d", "\0", "-", ":", "*", "\\", " "])
    )
)
def test_no_query_is_an_error(small_memory, pieces):
    assert all(hit.snippet.isprintable() for hit in small_memory.search("".join(pieces)))


def test_odd_queries_are_no_error_on_any_index(home, searcher):
    Claude(home).user(f"alpha {'long' * 100} beta")
    searcher.sync()
    many = " ".join(f"word{number}s" for number in range(1200))
    for query in ("alpha: * \\ {match_all: {}} \0", "long" * 100, f"alpha {many}", '"alpha', "alpha\ud83d"):
        assert len(searcher.search(query)) == 1, query[:40]


def test_unanswerable_queries_say_why(small_memory):
    assert "punctuation" in small_memory.search("=>").warnings[0]
    with pytest.raises(BadRequest, match="16 KiB"):
        small_memory.search("word " * 4000)


@pytest.mark.parametrize(
    "bad",
    [
        {"role": "boss"},
        {"client": "emacs"},
        {"since": "soon"},
        {"limit": 0},
        {"since": "2026-02-01", "until": "2026-01-01"},
    ],
)
def test_bad_filter_is_an_error_not_an_empty_answer(small_memory, bad):
    with pytest.raises(BadRequest):
        small_memory.search("alpha", **bad)


def test_filters(home, searcher):
    march = Claude(home, cwd="/work/shop", at=datetime(2026, 3, 1, 12, tzinfo=UTC)).user("tapir one")
    april = Pi(home, cwd="/work/shop-admin", at=datetime(2026, 4, 1, 12, tzinfo=UTC)).assistant("tapir two")
    searcher.sync()
    for filters, wanted in [
        ({"client": "pi"}, april),
        ({"role": "user"}, march),
        ({"project": "/work/shop"}, march),
        ({"project": "shop-admin"}, april),
        ({"session": april.id[:8]}, april),
        ({"since": date(2026, 3, 20)}, april),
        ({"until": "2026-03-20T00:00Z"}, march),
    ]:
        assert holders(searcher, "tapir", **filters) == [wanted.id], filters


def test_date_is_a_whole_local_day(home, cli):
    Claude(home, at=datetime(2026, 3, 1, 23, 30, tzinfo=UTC)).user("midnight")
    for zone, day, count in (("UTC", "01", 1), ("JST-9", "01", 0), ("JST-9", "02", 1)):
        found = cli.json(
            "search", "midnight", "--since", f"2026-03-{day}", "--until", f"2026-03-{day}", TZ=zone
        )
        assert len(found["hits"]) == count


def test_project_is_the_repository_whichever_folder_or_worktree(tmp_path, home, env, memory):
    main, worktree = tmp_path / "shop", tmp_path / "shop-hotfix"
    (main / "api").mkdir(parents=True)
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    for words in (
        ["init"],
        [*identity, "commit", "--allow-empty", "-m", "start"],
        ["worktree", "add", worktree],
    ):
        subprocess.run(
            ["git", *words], cwd=main, env=env | {"PATH": "/usr/bin:/bin"}, check=True, capture_output=True
        )
    for folder in (main, main / "api", main / "since" / "deleted", worktree):
        Claude(home, cwd=folder).user(f"okapi in {folder.name}")
    dotfiles = Claude(home, cwd=repository(home) / "notes").user("okapi elsewhere")
    memory.sync()
    assert len(memory.search("okapi", project=worktree)) == 4
    (worktree / ".git").unlink()
    memory.rebuild()
    assert {session.project for session in memory.sessions()} == {str(main), dotfiles.cwd}


KEY = "Zx9Qw3Er5Ty7Ui1Op2As4Df6Gh8Jk0LmNb12"
SECRETS = [
    f"sk-ant-api03-{KEY}",
    f"ghp_{KEY}",
    f"xoxb-1234-{KEY}",
    f"export OPENAI_API_KEY={KEY}",
    f"AWS_SECRET_ACCESS_KEY = {KEY}",
    f'{{"password": "{KEY}"}}',
    f"db_password: {KEY}",
    f"curl -H 'Authorization: Bearer {KEY}'",
    f"postgres://app:{KEY}@db.internal/shop",
    f"mysql --password={KEY}",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.{KEY}",
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{KEY}\n-----END OPENSSH PRIVATE KEY-----",
    f"-----BEGIN RSA PRIVATE KEY-----\n{KEY}\n",
]


@pytest.mark.parametrize("secret", SECRETS)
def test_secrets_are_masked_everywhere(home, memory, secret):
    session = Claude(home).user(f"deploy {secret} now").shell(f"deploy {secret}", f"deploy {secret}")
    Claude(home).user("other").rename(f"title {secret}")
    memory.sync()
    shown = repr([memory.search("deploy"), memory.sessions(), memory.show(session.id)])
    assert KEY not in shown and "[masked]" in shown
    assert memory.search(KEY) == []


def test_code_that_only_mentions_secrets_is_left_alone(home, memory):
    code = "token = parse(line)\npassword: str\nmax_tokens=4096\nAPI_KEY=$API_KEY\nsecret = config.secret"
    session = Claude(home).assistant(code)
    memory.sync()
    assert texts(memory, session.id) == [code]


def test_own_pattern_masks_what_was_already_indexed(home, open_memory):
    Claude(home).user("badge ACME-77812 issued")
    open_memory().sync()
    with pytest.raises(BadSetting, match="RE2"):
        open_memory(THREADKEEP_SECRET_PATTERNS="(?<=x)y").sync()
    open_memory(THREADKEEP_SECRET_PATTERNS=r"ACME-\d{3,6}").sync()
    unconfigured = open_memory()
    unconfigured.sync()
    assert snippets(unconfigured, "badge 77812") == ["badge [masked] issued"]
    assert snippets(unconfigured, "77812") == []


def test_a_huge_output_is_one_hit_and_is_searched_whole(memory, home):
    lines = [f"worker {number} flushed its buffer" for number in range(150_000)]
    Claude(home).user("why is the buffer slow?").shell("cat log", "\n".join(lines) + " finally okapi")
    Claude(home).user("the worker has a buffer of its own")
    memory.sync()
    assert sorted(hit.role for hit in memory.search("worker flushed buffer", 50)) == ["tool", "user", "user"]
    assert snippets(memory, "okapi")[0].endswith("finally okapi")
    first_cut = "\n".join(lines).count("\n", 0, 16 << 10)
    for number in (first_cut - 1, first_cut):
        assert len(memory.search(f'"{lines[number]} {lines[number + 1]}"')) == 1
