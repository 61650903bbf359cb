"""Recall on the coding-history set, for each kind of question: python benchmarks/ranking.py --mode hybrid"""

import argparse
import os
import tempfile
from pathlib import Path

from coding_history import mean, recall, write_home

from threadkeep import Memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", default="lexical", choices=("lexical", "hybrid", "deep"))
    parser.add_argument("--model", default="", help="an embedding model other than the default")
    options = parser.parse_args()
    env = {"HF_HOME": str(Path.home() / ".cache/huggingface")}
    env |= {name: value for name, value in os.environ.items() if name.startswith("HF_")}
    env |= {"THREADKEEP_SEARCH_MODE": options.mode, "THREADKEEP_EMBEDDING_MODEL": options.model}
    with tempfile.TemporaryDirectory() as home, Memory.open(env=env | {"HOME": home}) as memory:
        questions = write_home(Path(home))
        print(f"{memory.sync().messages} messages in {len(memory.sessions())} sessions, {options.mode}")
        scores = [(question.kind, recall(memory, question)) for question in questions]
    print(f"{'kind':<12}{'questions':>10}{'turns@3':>12}{'turns@10':>12}{'sessions@5':>12}")
    for wanted in (*dict(scores), "all"):
        chosen = [score for kind, score in scores if wanted in (kind, "all")]
        print(f"{wanted:<12}{len(chosen):>10}" + "".join(f"{value:12.1f}" for value in mean(chosen)))


if __name__ == "__main__":
    main()
