"""Recall on the coding-history set must not fall. docs/performance.md has the measured figures."""

import pytest
from helpers import CHECKOUT


@pytest.mark.parametrize(("mode", "floors"), [("lexical", (62, 66, 87)), ("hybrid", (70, 81, 89))])
def test_recall_stays_above_its_floor(home, open_memory, monkeypatch, mode, floors):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    from coding_history import mean, recall, write_home

    questions, memory = write_home(home), open_memory(THREADKEEP_SEARCH_MODE=mode)
    memory.sync()
    measured = mean([recall(memory, question) for question in questions])
    assert len(questions) >= 100
    assert all(value >= floor for value, floor in zip(measured, floors, strict=True)), measured
