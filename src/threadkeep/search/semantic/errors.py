"""The one failure of semantic search. Keyword search answers in its place."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadkeep.base.errors import ThreadkeepError

INSTALL = "Install the extra threadkeep[semantic]: in its folder, `pip install '.[semantic]'`"


class SemanticUnavailable(ThreadkeepError):
    """A model or its vectors cannot be used now."""


@contextmanager
def loading(name: str, setting: str) -> Iterator[None]:
    try:
        yield
    except ThreadkeepError:
        raise
    except ImportError as error:
        raise SemanticUnavailable(f"The package {error.name} is not installed", INSTALL) from error
    except Exception as error:  # The libraries that read models raise plain `Exception`.
        raise SemanticUnavailable(
            f"The model {name} cannot be loaded ({type(error).__name__}: {error})",
            f"Set `{setting}` to a BERT or static model that has safetensors weights",
        ) from error
