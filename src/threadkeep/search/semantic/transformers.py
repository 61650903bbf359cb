"""The two uses of a BERT model: embedding a text, and judging whether a text answers a question."""

import re

import numpy as np

from threadkeep.search.semantic.bert import Bert
from threadkeep.search.semantic.embedder import Floats, Rarity, unit
from threadkeep.search.semantic.files import ModelFiles


class BertEmbedder:
    """Embeds by the mean of a text's tokens, as MiniLM and E5 do."""

    batch = 4

    def __init__(self, name: str, files: ModelFiles) -> None:
        self.identity = f"bert {files.digest}"
        self._bert = Bert(files)
        # E5 was trained with these, and its files do not say so.
        is_e5 = re.search(r"\be5-[^/]*/?$", name)
        self._query_prefix, self._passage_prefix = ("query: ", "passage: ") if is_e5 else ("", "")

    def passages(self, texts: list[str], timeout: float) -> Floats:
        return unit(np.stack([self._bert.states(self._passage_prefix + text).mean(0) for text in texts]))

    def query(self, text: str, rarity: Rarity, timeout: float) -> Floats:
        return unit(self._bert.states(self._query_prefix + text).mean(0))


class CrossEncoder:
    def __init__(self, files: ModelFiles) -> None:
        self._bert = Bert(files)
        self._pooler, self._classifier = (
            (self._bert.weights[f"{name}.weight"], self._bert.weights[f"{name}.bias"])
            for name in ("pooler.dense", "classifier")
        )

    def logit(self, question: str, passage: str) -> float:
        pooled = np.tanh(self._pooler[0] @ self._bert.states((question, passage))[0] + self._pooler[1])
        return float((self._classifier[0] @ pooled + self._classifier[1])[-1])
