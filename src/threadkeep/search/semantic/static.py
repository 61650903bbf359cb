"""Static vectors: a text is the sum of its words. About a thousand times faster than a transformer."""

import re
from functools import lru_cache

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from threadkeep.search.english import STOP_WORDS
from threadkeep.search.semantic.embedder import Floats, Rarity, unit
from threadkeep.search.semantic.files import ModelFiles

# Numbers and hashes mean nothing to a model, and keyword search finds them exactly.
_WORD = re.compile(r"\b[^\W\d]{2,40}\b")


class StaticEmbedder:
    batch = 256

    def __init__(self, files: ModelFiles) -> None:
        self.identity = f"static {files.digest}"
        self._tokenizer = Tokenizer.from_file(files.tokenizer).compile()
        (self._table,) = load_file(files.weights).values()
        self._ids = lru_cache(maxsize=1 << 16)(self._tokenize)

    def passages(self, texts: list[str], timeout: float) -> Floats:
        words = [_words(text) for text in texts]
        known = {word: number for number, word in enumerate(set().union(*words))}
        vectors = self._vectors(list(known))
        return unit(np.stack([vectors[[known[word] for word in some]].sum(0) for some in words]))

    def query(self, text: str, rarity: Rarity, timeout: float) -> Floats:
        words = sorted(_words(text))
        return unit(np.array([rarity(word) for word in words], np.float32) @ self._vectors(words))

    def _vectors(self, words: list[str]) -> Floats:
        vectors = np.zeros((len(words), self._table.shape[1]), np.float32)
        for number, word in enumerate(words):
            # A word is no more important for being spelled in many pieces.
            if ids := self._ids(word):
                vectors[number] = self._table[ids].sum(0, np.float32) / len(ids) ** 0.5
        return vectors

    def _tokenize(self, word: str) -> list[int]:
        return self._tokenizer.encode(word, add_special_tokens=False, padding=None).ids


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower().replace("_", " "))) - STOP_WORDS
