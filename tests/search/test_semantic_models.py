"""Hybrid and deep search with real models."""

import os
import subprocess
import sys

import pytest
from agents import Claude
from helpers import snippets

from threadkeep import Memory

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WANTED = "The physician prescribed antibiotics for the infection."


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """The variables that lead to the models. Set HF_HOME to keep them between runs."""
    names = ("HF_HOME", "HF_ENDPOINT", "HF_HUB_OFFLINE")
    variables = {"HF_HOME": str(tmp_path_factory.mktemp("models"))}
    variables |= {name: os.environ[name] for name in names if name in os.environ}
    chosen = {"THREADKEEP_SEARCH_MODE": "deep", "THREADKEEP_EMBEDDING_MODEL": MINILM}
    with Memory.open(env=variables | chosen | {"HOME": str(tmp_path_factory.mktemp("home"))}) as memory:
        gaps = memory.sync().gaps
    if gaps and gaps[0].cause.startswith(("Cannot download", f"The model {gaps[0].path} is not in")):
        pytest.skip(str(gaps[0]))
    return variables


@pytest.fixture(autouse=True)
def history(home):
    for text in (WANTED, "The kubernetes cluster needs two more nodes.", "Invoices are rounded once."):
        Claude(home).assistant(text)


def test_default_model_needs_no_download_and_explains_itself(home, open_memory):
    memory = open_memory(THREADKEEP_SEARCH_MODE="hybrid", HF_HUB_OFFLINE="1")
    assert memory.sync().gaps == [] and not (home / ".cache").exists()
    hits = memory.search("which medicine did the doctor give?", explain=True)
    assert [hit.snippet for hit in hits] == [WANTED] and hits.warnings == []
    assert "meaning" in hits[0].why and sum(hits[0].why.values()) == pytest.approx(hits[0].score, abs=0.01)


def test_exact_words_and_typos_work_as_without_vectors(home, open_memory):
    Claude(home).shell("make", "building\n" * 20 + "doctor: not found")
    memory = open_memory(THREADKEEP_SEARCH_MODE="hybrid")
    memory.sync()
    assert "doctor: not found" in snippets(memory, "doctor")[0]
    assert "near spelling" in memory.search("kuberentes").warnings[0]


def test_transformer_from_the_hub_or_a_folder(hub, open_memory):
    from huggingface_hub import try_to_load_from_cache

    folder = os.path.dirname(try_to_load_from_cache(MINILM, "config.json", f"{hub['HF_HOME']}/hub"))
    for model, variables in ((MINILM, hub), (folder, {})):
        memory = open_memory(THREADKEEP_SEARCH_MODE="hybrid", THREADKEEP_EMBEDDING_MODEL=model, **variables)
        assert memory.sync().gaps == []
        assert snippets(memory, "which medicine did the doctor give?")[0] == WANTED


def test_reranker_prefers_the_message_that_answers(hub, home, open_memory):
    Claude(home).assistant("People who live in Berlin love its many museums.")
    Claude(home).assistant("Berlin has a population of 3.5 million.")
    question = "how many people live in Berlin?"
    memory = open_memory(THREADKEEP_SEARCH_MODE="deep", **hub)
    memory.sync()
    hits = memory.search(question, explain=True)
    judged = max(hits, key=lambda hit: hit.why.get("reranker", 0))
    assert "3.5 million" in judged.snippet and hits.warnings == []
    assert sum(judged.why.values()) == pytest.approx(judged.score, abs=0.01)


@pytest.mark.parametrize(
    ("setting", "model", "said"),
    [
        ("EMBEDDING_MODEL", "nobody/nothing", "keywords only: The model nobody/nothing is not in"),
        ("EMBEDDING_MODEL", "~/absent", "keywords only: There is no"),
        ("EMBEDDING_MODEL", "~/broken", "keywords only: The model ~/broken cannot be loaded"),
        ("EMBEDDING_API", "pigeon", "keywords only: There is no embedding_api"),
        ("RERANK_MODEL", "nobody/nothing", "not reranked: The model nobody/nothing is not in"),
    ],
)
def test_missing_model_is_said_and_not_replaced(home, open_memory, setting, model, said):
    (home / "broken").mkdir()
    for name in ("tokenizer.json", "model.safetensors"):
        (home / "broken" / name).write_text("junk")
    memory = open_memory(
        THREADKEEP_SEARCH_MODE="deep", HF_HUB_OFFLINE="1", **{f"THREADKEEP_{setting}": model}
    )
    assert len(memory.sync().gaps) == 1
    hits = memory.search("antibiotics", explain=True)
    assert hits[0].snippet == WANTED and said in hits.warnings[0]
    assert ("meaning" in hits[0].why) == (setting == "RERANK_MODEL")


def search_in_new_process(env, before="pass"):
    script = (
        f"import sys; {before}; from threadkeep import Memory; memory = Memory.open(); memory.sync();"
        "hits = memory.search('antibiotics'); print(hits[0].snippet, hits.warnings, *sys.modules)"
    )
    return subprocess.check_output([sys.executable, "-c", script], env=env, text=True)


def test_lexical_search_loads_nothing_of_this(env):
    printed = search_in_new_process(env)
    assert WANTED in printed and not any(name in printed for name in ("numpy", ".semantic", "sync.embed"))


def test_missing_extra_says_how_to_install_it(env):
    printed = search_in_new_process(env | {"THREADKEEP_SEARCH_MODE": "deep"}, "sys.modules['numpy'] = None")
    assert WANTED in printed and "threadkeep[semantic]" in printed
