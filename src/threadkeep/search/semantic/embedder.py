"""What every embedding model offers, wherever it runs."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# How telling a word of the query is, given the history that is searched.
Rarity = Callable[[str], float]


class Embedder(Protocol):
    """Makes vectors, which compare within one `identity`. A `batch` takes well under a second."""

    identity: str
    batch: int

    def passages(self, texts: list[str], timeout: float) -> Floats:
        """A row for each text. A server is given `timeout` seconds."""

    def query(self, text: str, rarity: Rarity, timeout: float) -> Floats: ...


def unit(vectors: Floats) -> Floats:
    """The vectors scaled to length 1. A zero vector stays as it is."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)
