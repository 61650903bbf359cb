"""How often the first hits answer a question on real history, and the weights that fit those questions best.

    python benchmarks/ranking.py HOME=QUESTIONS.jsonl ... [--mode hybrid] [--fit] [--chat locomo.json]

A question names the messages that answer it by `quotes` from them, or by `checksums`: the length and CRC-32
of each quote. `--fit` also cross-validates, so that no question is judged by weights that have seen it.
"""

import argparse
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import locomo
import numpy as np

from threadkeep import Hit, Memory
from threadkeep.search.ranking.weights import QUESTION
from threadkeep.search.semantic import fusion

FOLDS = 5
DEPTH = 200  # The hits that a fit may reorder.
CHAT_WEIGHT = 0.5  # Of a chat question, of which there are twice as many.
SHRINKAGE = 0.0007
# These are set by design, for queries that the questions hardly have.
UNFITTED = ("verbatim", "title")
KEYWORD_WEIGHTS = {name.replace("_", " "): weight for name, weight in QUESTION._asdict().items()}


class Asked(NamedTuple):
    source: str
    hits: list[Hit]
    answers: list[bool]


def opened(home: str, store: str, mode: str) -> Memory:
    env = {"HF_HOME": str(Path.home() / ".cache/huggingface")}
    env |= {name: value for name, value in os.environ.items() if name.startswith("HF_")}
    memory = Memory.open(env=env | {"HOME": home, "THREADKEEP_HOME": store, "THREADKEEP_SEARCH_MODE": mode})
    if gaps := memory.sync().gaps:
        raise SystemExit(str(gaps[0]))  # Keywords must not pass for another mode.
    return memory


def holds(text: bytes, checksums: list[list[int]]) -> bool:
    return any(
        zlib.crc32(text[start : start + length]) == checksum
        for length, checksum in checksums
        for start in range(len(text) - length + 1)
    )


def judge(question: dict, text_of: Callable[[str], bytes]) -> Callable[[Hit], bool]:
    if quotes := [" ".join(quote.split()).encode() for quote in question.get("quotes", ())]:
        return lambda hit: any(quote in text_of(hit.ref) for quote in quotes)
    return lambda hit: (
        (hit.root or hit.session) in question["sessions"] and holds(text_of(hit.ref), question["checksums"])
    )


def ask_work(pair: str, mode: str, depth: int) -> Iterator[Asked]:
    home, _, path = pair.partition("=")
    with tempfile.TemporaryDirectory() as store, opened(os.path.abspath(home), store, mode) as memory:
        text_of = cache(lambda ref: " ".join(memory.show(ref, context=0).messages[0].text.split()).encode())
        for question in map(json.loads, Path(path).read_text(encoding="utf-8").splitlines()):
            hits = memory.search(question["question"], limit=depth, explain=True)
            yield Asked(Path(path).stem, hits, [*map(judge(question, text_of), hits)])


def ask_chat(path: Path, mode: str) -> Iterator[Asked]:
    for sample in json.loads(path.read_text(encoding="utf-8")):
        with tempfile.TemporaryDirectory() as home:
            questions = locomo.write_home(Path(home), sample)
            with opened(home, f"{home}/store", mode) as memory:
                for question in questions:
                    hits = memory.search(question.text, limit=DEPTH, explain=True)
                    yield Asked("chat", hits, [(hit.session, hit.time) in question.evidence for hit in hits])


class Model:
    """A weighted sum, fitted so that a softmax over a question's hits falls on its answers.

    The weights that are `free` are fitted, and the others are only scaled together.
    """

    def __init__(self, free: dict[str, float]) -> None:
        self.free = free

    def signals(self, asked: Asked) -> np.ndarray:
        """A row for each hit: the free signals, and last the rest of its score."""
        rest = [name for name in (*KEYWORD_WEIGHTS, *fusion.WEIGHTS) if name not in self.free]
        whys = [hit.why or {} for hit in asked.hits]
        rows = [
            [
                *(why.get(name, 0) / weight for name, weight in self.free.items()),
                sum(why.get(name, 0) for name in rest),
            ]
            for why in whys
        ]
        return np.array(rows).reshape(-1, len(self.free) + 1)

    def fit(self, questions: list[tuple[Asked, np.ndarray]]) -> np.ndarray:
        known = [(asked, rows) for asked, rows in questions if any(asked.answers)]
        shares = np.array([CHAT_WEIGHT if asked.source == "chat" else 1.0 for asked, _ in known])
        weights = np.zeros(len(self.free) + 1)
        for _ in range(25):
            gradient, curvature = SHRINKAGE * weights, SHRINKAGE * np.eye(len(weights))
            for (asked, rows), share in zip(known, shares / shares.sum(), strict=True):
                chances = np.exp((scores := rows @ weights) - scores.max())
                chances /= chances.sum()
                right, mean = chances * asked.answers, chances @ rows
                gradient += share * (mean - right @ rows / right.sum())
                curvature += share * ((rows.T * chances) @ rows - np.outer(mean, mean))
            weights -= 0.5 * np.linalg.solve(curvature, gradient)
        return weights


def cross_validated(model: Model, questions: list[tuple[Asked, np.ndarray]]) -> Iterator[Asked]:
    for fold in range(FOLDS):
        weights = model.fit([one for number, one in enumerate(questions) if number % FOLDS != fold])
        for asked, rows in questions[fold::FOLDS]:
            order = np.argsort(-rows @ weights, kind="stable")
            yield asked._replace(answers=[asked.answers[position] for position in order])


def report(heading: str, questions: list[Asked]) -> None:
    work = [asked for asked in questions if asked.source != "chat"]
    print(f"{heading:<24}{'questions':>10}{'answer@1':>10}{'answer@5':>10}")
    for source in (*dict.fromkeys(asked.source for asked in work), "all"):
        chosen = [asked.answers for asked in work if source in (asked.source, "all")]
        figures = (100 * np.mean([any(answers[:depth]) for answers in chosen]) for depth in (1, 5))
        print(f"{source:<24}{len(chosen):>10}" + "".join(f"{figure:10.1f}" for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs", nargs="+", metavar="HOME=QUESTIONS")
    parser.add_argument("--mode", default="lexical", choices=("lexical", "hybrid", "deep"))
    parser.add_argument("--fit", action="store_true", help="fit the weights that this mode adds")
    parser.add_argument("--chat", type=Path, help="LoCoMo's conversations, to fit on as well")
    options = parser.parse_args()
    depth = DEPTH if options.fit else 5
    questions = [asked for pair in options.pairs for asked in ask_work(pair, options.mode, depth)]
    report(options.mode, questions)
    if not options.fit:
        return
    questions += ask_chat(options.chat, options.mode) if options.chat else ()
    free = {
        "lexical": {name: weight for name, weight in KEYWORD_WEIGHTS.items() if name not in UNFITTED},
        "hybrid": {name: weight for name, weight in fusion.WEIGHTS.items() if name != "reranker"},
        "deep": {"reranker": fusion.WEIGHTS["reranker"]},
    }[options.mode]
    model = Model(free)
    with_signals = [(asked, model.signals(asked)) for asked in questions]
    report("cross-validated", list(cross_validated(model, with_signals)))
    *weights, scale = model.fit(with_signals)
    scale = 1.0 if options.mode == "lexical" else scale
    print(", ".join(f"{name} {weight / scale:.2f}" for name, weight in zip(free, weights, strict=True)))


if __name__ == "__main__":
    main()
