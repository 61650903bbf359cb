import csv
import io
from datetime import UTC, datetime

import genai_prices
import pytest
from agents import Claude, Hermes

from threadkeep import BadRequest, BadSetting

OPUS, SONNET = "claude-opus-4-6", "claude-sonnet-4-5-20250929"


def spend(session, id, model=OPUS, input=0, output=0, read=0, write=0, hour=0):
    usage = {
        "input_tokens": input,
        "output_tokens": output,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write,
        "cache_creation": {"ephemeral_1h_input_tokens": hour},
    }
    record = session.record("assistant", [{"type": "text", "text": f"reply {id} {output}"}])
    record["message"] |= {"id": id, "model": model, "usage": usage}
    return session.write(record)


def test_a_call_counts_once_and_outlives_its_files(home, memory):
    source = spend(Claude(home).user("go"), "a", input=100, output=3)
    memory.sync()
    spend(source, "a", input=100, output=250)  # The same reply, further on in its stream.
    fork = spend(Claude(home, fork_of=source), "b", input=7, output=1)
    spend(Claude(home, parent=fork).user("look"), "c", input=20, output=2)
    memory.sync()
    source.path.unlink()
    memory.sync()
    assert [(row.name, row.input, row.output) for row in memory.usage("session").rows] == [
        (f"claude-code:{source.id}", 100, 250),
        (f"claude-code:{fork.id}", 27, 3),
    ]
    assert memory.usage().totals.calls == 3


def test_two_forks_of_a_lost_session_share_its_calls_but_strangers_share_no_id(home, memory):
    source = spend(Claude(home).user("go"), "a", input=100)
    for _ in range(2):
        Claude(home, fork_of=source).user("and on")
    source.path.unlink()
    spend(Claude(home).user("a local model"), "a", input=5)
    memory.sync()
    assert memory.usage().totals.input == 105


@pytest.mark.parametrize("read", [1000, 400_000], ids=["short", "long context"])
@pytest.mark.parametrize("model", [OPUS, SONNET, "gpt-5-codex"])
def test_cost_is_the_librarys(home, memory, model, read):
    at = datetime(2026, 3, 1, tzinfo=UTC)
    spend(Claude(home, at=at), "a", model, input=300, output=70, read=read, write=900, hour=400)
    memory.sync()
    counts = {"cache_read_tokens": read, "cache_write_tokens": 900, "cache_write_1h_tokens": 400}
    usage = genai_prices.Usage(input_tokens=1200 + read, output_tokens=70, **counts)
    expected = genai_prices.calc_price(usage, model, genai_request_timestamp=at).total_price
    assert memory.usage().totals.cost == pytest.approx(float(expected), abs=1e-6)


def test_a_total_of_many_calls_gets_no_long_context_price(home, memory):
    Hermes(home).user("go").spend(f"anthropic/{SONNET}", input_tokens=1_000_000)
    memory.sync()
    assert memory.usage().totals.cost == 3


def test_an_unpriced_model_is_listed_until_the_user_prices_it(home, store, cli, open_memory):
    session = spend(Claude(home), "a", "my-model:8b", input=2_000_000, read=1_000_000)
    assert cli.json("usage")["totals"]["cost"] is None
    spend(session, "b", output=1_000_000)
    report = cli.json("usage", "--by", "model")
    assert [(row["name"], row["cost"]) for row in report["rows"]] == [(OPUS, 25), ("my-model:8b", None)]
    assert [row["name"] for row in report["unpriced"]] == ["my-model:8b"]
    shown = cli("usage").stdout
    assert "$25.00+" in shown and "No price is known for my-model:8b (3.0M tokens)" in shown
    prices = '[prices]\n"MY-model*" = {input = 0.5, output = 1}\n"*" = {input = 0, output = 2}\n'
    (store / "config.toml").write_text(prices)
    assert cli.json("usage")["totals"]["cost"] == 3.5
    with pytest.raises(BadSetting, match="dollars for a million"):
        open_memory(THREADKEEP_PRICES='{"x": {"input": "3"}}').usage()


def test_calls_are_filtered_and_grouped_by_their_own_time_and_model(home, memory, cli):
    session = spend(Claude(home, at=datetime(2026, 3, 1, 23, tzinfo=UTC)), "a", input=1)
    session.at = datetime(2026, 3, 2, 12, tzinfo=UTC)
    spend(spend(session, "b", input=10), "c", SONNET, input=100)
    spend(Claude(home, cwd="/work/blog", at=datetime(2026, 4, 2, 12, tzinfo=UTC)), "d", input=1000)
    memory.sync()

    def inputs(*words, **variables):
        return {row["name"]: row["input"] for row in cli.json("usage", *words, **variables)["rows"]}

    assert inputs("--until", "2026-03") == {"2026-03-01": 1, "2026-03-02": 110}
    assert inputs("--until", "2026-03", TZ="JST-9") == {"2026-03-02": 111}
    assert inputs("--by", "week", "--model", "opus", "-n", "2") == {"2026-03-02": 10, "2026-03-30": 1000}
    assert inputs("--by", "project", "--since", "2026-03-02") == {"/work/blog": 1000, "/work/shop": 110}
    assert inputs("--by", "agent", "--project", "shop") == {"claude-code": 111}
    assert "No model calls" in cli("usage", "--client", "codex").stdout
    with pytest.raises(BadRequest, match="day, week"):
        memory.usage("colour")


def test_text_stays_text_in_a_table_and_a_spreadsheet(home, cli):
    spend(Claude(home).user("hi"), "a", input=9000).rename('=HYPERLINK("x"), 數據\n\x1b[2J')
    spend(Claude(home).user("-2+3 is wrong here"), "b", input=10)
    rows = list(csv.DictReader(io.StringIO(cli("usage", "--by", "session", "--csv").stdout)))
    assert rows[0]["title"].startswith('\'=HYPERLINK("x"), 數據')
    assert rows[1]["title"] == "'-2+3 is wrong here"
    assert [(row["input"], row["cost"]) for row in rows] == [("9000", "0.045000"), ("10", "0.000050")]
    _, dear, cheap, total = cli("usage", "--by", "session").stdout.splitlines()
    assert "\x1b" not in dear and dear.endswith("███") and cheap.endswith("<$0.01  ▏")
    assert dear.index("9.0k") + 2 == total.index("9.0k")  # Each of the two characters takes two columns.
