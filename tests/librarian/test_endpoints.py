import re
import socket

import pytest
from agents import Claude
from helpers import read_files
from scripted_model import HTML, RESET, SILENCE, Cut, Refusal, call, scripted_model


@pytest.fixture
def second(aided):
    with scripted_model() as server:
        aided.env |= {"LLM_FALLBACK_API_BASE_URL": server.url, "LLM_FALLBACK_API_FORMAT": "anthropic"}
        aided.env |= {"LLM_FALLBACK_MODEL": "second", "LLM_FALLBACK_API_KEY": "other", "LLM_TIMEOUT": "2s"}
        yield server


def ask(server, fails=False):
    return server.call("memory_query", fails=fails, question="Who?")


def test_an_outage_falls_back_for_that_call_alone(second, aided, model):
    with aided.stdio() as server:
        for fault in (408, 500, 503, RESET, SILENCE, HTML):
            model.plays(fault, "From the first.")
            second.plays(call("list_directory"))
            assert ask(server) == "From the first." and "payments.md" in model.told()
        model.plays(500)
        second.plays(401)
        both = r"Primary and fallback model calls failed\. Primary: .* 500.*; Fallback: .* 401"
        assert re.match(both, ask(server, fails=True))
    assert (model.keys, second.keys) == ({"Bearer dummy"}, {"other"})


def test_other_failures_do_not_fall_back(second, aided, model):
    with aided.stdio(LLM_FALLBACK_ALLOW_FOR="query, chat") as server:
        model.plays(400)
        assert "status 400: scripted 400" in ask(server, fails=True)
        model.plays(429, "Later.")
        assert ask(server) == "Later."
        model.plays(SILENCE)
        assert "timed out" in server.failure("memory_add", content="x")
        model.plays(502, 502, 502)
        assert "status 502" in server.failure("memory_add", content="x") and len(model.requests) == 3
    assert second.requests == []


def test_429_falls_back_on_request(second, aided, model):
    model.plays(429)
    second.plays("From the second.")
    with aided.stdio(LLM_FALLBACK_RETRY_429="true") as server:
        assert ask(server) == "From the second."


def test_a_long_wait_is_passed_on_to_the_caller(server, model):
    model.plays(Refusal(429, {"message": "Slow down"}, "90"))
    assert "Slow down. Try again in 90 seconds" in ask(server, fails=True) and len(model.requests) == 1


def test_what_a_model_refuses_is_changed_for_the_rest_of_the_run(server, model):
    effort = Refusal(400, {"message": "Function tools are not supported so", "param": "reasoning_effort"})
    temperature = Refusal(400, {"message": "Unsupported value: 'temperature'"})
    model.plays(effort, temperature, call("list_directory"), "Nothing to add.")
    server.call("memory_add", content="x")
    asked = [(one.get("reasoning_effort"), one.get("temperature")) for one in model.requests]
    assert asked == [(None, 0.2), ("none", 0.2), ("none", None), ("none", None)]
    model.plays(effort, effort)
    assert "reasoning_effort" in ask(server, fails=True) and len(model.requests) == 2


def test_a_lower_cap_on_output_is_found(aided, model):
    named = Refusal(400, {"message": "max_tokens: 16000 > 4096, the most for claude-3-haiku-20240307"})
    unnamed = Refusal(400, {"message": "max_tokens is too large"})
    with aided.stdio(LLM_API_FORMAT="anthropic") as server:
        model.plays(named, unnamed, "Ann.")
        assert ask(server) == "Ann." and [one["max_tokens"] for one in model.requests] == [16000, 4096, 2048]
        assert set(model.paths) == {"/messages"}
        model.plays(*[unnamed] * 9)
        assert "too large" in ask(server, fails=True) and model.requests[-1]["max_tokens"] == 500


@pytest.mark.parametrize(
    ("given", "tried"),
    [
        ("/gate", ["/gate/v1/messages", "/gate/messages"]),
        ("/gate/messages", ["/gate/messages", "/gate/v1/messages"]),
    ],
)
def test_a_gateway_may_have_a_version_or_none(cli, model, given, tried):
    model.plays(404, "Ann.")
    cli.env |= {"THREADKEEP_LLM_URL": model.url + given, "THREADKEEP_LLM_MODEL": "first"}
    assert cli("ask", "who?", THREADKEEP_LLM_API="anthropic").stdout == "Ann.\n" and model.paths == tried


def test_thinking_is_not_the_answer(server, model):
    for thought in ("<think>\nHm.\n</think>\n\n", " <thought>Hm.</thought>", "Hm.\n</think>\n"):
        model.plays(f"{thought}Ann.")
        assert ask(server) == "Ann."
    for text in ("Qwen writes <think>so</think>\n\nfirst.", "Strip </think> too.", "```\n</think>\n```"):
        model.plays(text)
        assert ask(server) == text
    model.plays(Cut("<think>Hm, and"))
    assert "cut short" in ask(server, fails=True)


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_cut_answer_is_given_and_a_cut_change_is_not_made(aided, model, bundle, api):
    before = read_files(bundle)
    write = call("write_concept", path="/new.md", frontmatter={"type": "Note"}, body="Tea")
    with aided.stdio(LLM_API_FORMAT=api) as server:
        model.plays(Cut("Ann and"))
        assert re.fullmatch(r"Note: .* cut short\..*\n\nAnn and", ask(server))
        for script in ([Cut(write)], [write, Cut("Next I will")]):
            model.plays(*script)
            assert "cut short" in server.failure("memory_add", content="Tea")
    assert read_files(bundle) == before


def test_the_model_is_discovered(understory, model):
    with understory.stdio(LLM_PROVIDER="llamacpp", LLAMACPP_BASE_URL=model.url) as server:
        assert "LLM_MODEL is required for this endpoint." in ask(server, fails=True)
        model.models = [{"id": "idle"}, {"id": "warm", "status": {"value": "loaded"}}]
        model.plays("One.", "Two.")
        assert [ask(server), ask(server)] == ["One.", "Two."]
    assert {request["model"] for request in model.requests} == {"warm"} and model.paths.count(
        "/v1/models"
    ) == 2


def test_ask_answers_with_refs_that_show_takes(cli, model, home, store):
    session = Claude(home).user("We dropped redis since it lost writes")

    def answer(request):
        ref = re.search(r"m[0-9a-f]{16}", model.told())[0]
        return f"It lost \x1b[2Jwrites.\nSources: {ref}, m{'0' * 16}"

    model.plays(answer, answer)
    cli.env |= {"THREADKEEP_LLM_URL": model.url, "THREADKEEP_LLM_MODEL": "first"}
    told = cli.json("ask", "why did we drop redis?")
    (source,) = told["sources"]
    assert told["answer"].startswith("It lost") and told["model"] == "openai:first"
    assert cli.json("show", source["ref"])["session"]["id"] == session.id
    assert told["warnings"] == [f"The answer cites m{'0' * 16}, which does not exist."]
    assert "\x1b" not in cli("ask", "why did we drop redis?").stdout
    assert any(b"It lost" in data for data in read_files(store / "traces").values())
    cli("forget", session.id, "--yes")
    assert not any(b"It lost" in data for data in read_files(store).values())


def test_ask_without_a_model_ranks_evidence_and_sends_nothing(cli, model, home):
    Claude(home).user("We dropped redis since it lost writes")
    others = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "dummy", "LLM_API_BASE_URL": model.url}
    done = cli("ask", "why did we drop redis?", **others)
    assert "since it lost writes" in done.stdout and "No model is configured" in done.stderr
    assert model.paths == [] and "There is no question" in cli("ask", status=2).stderr


def test_an_endpoint_that_is_down(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        done = cli("ask", "why?", status=1, THREADKEEP_LLM_URL=url, THREADKEEP_LLM_MODEL="first")
    assert "cannot be reached" in done.stderr and "Check that it runs" in done.stderr
