import re
import socket

import pytest
from agents import Claude
from helpers import read_files
from scripted_model import HTML, RESET, SILENCE, call, scripted_model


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
