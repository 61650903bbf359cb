"""Finding a model's files: in a folder, in its makers' package, or on Hugging Face."""

import json
import os
from importlib.util import find_spec

from xxhash import xxh3_64_hexdigest

from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand
from threadkeep.search.semantic.errors import INSTALL, SemanticUnavailable
from threadkeep.tuples import NamedTuple

WORDLLAMA = "wordllama"

_NAMES = ("config.json", "tokenizer.json", "model.safetensors")
_SAMPLE_BYTES = 1 << 16


class ModelFiles(NamedTuple):
    config: str | None
    tokenizer: str
    weights: str

    @property
    def config_values(self) -> Json:
        if not self.config:
            return {}
        with open(self.config, "rb") as file:
            return json.load(file)

    @property
    def digest(self) -> str:
        """Changes when the weights do, without reading them all."""
        size = os.path.getsize(self.weights)
        with open(self.weights, "rb") as file:
            file.seek(size // 2)
            return xxh3_64_hexdigest(file.read(_SAMPLE_BYTES), size)


def model_files(name: str, settings: Settings, may_download: bool) -> ModelFiles:
    if name == WORDLLAMA:
        return _wordllama()
    if not name.startswith(("/", "~")):
        return ModelFiles(*(_from_hub(name, file, settings, may_download) for file in _NAMES))
    config, tokenizer, weights = (os.path.join(expand(name, settings.home), file) for file in _NAMES)
    for path in (tokenizer, weights):
        if not os.path.isfile(path):
            raise SemanticUnavailable(f"There is no {path}", f"Name a folder that holds {', '.join(_NAMES)}")
    return ModelFiles(config=config if os.path.isfile(config) else None, tokenizer=tokenizer, weights=weights)


def _wordllama() -> ModelFiles:
    # Only its data is used: its own loader would fetch the tokenizer from the network.
    spec = find_spec(WORDLLAMA)
    if not (spec and spec.origin):
        raise SemanticUnavailable(f"The package {WORDLLAMA} is not installed", INSTALL)
    folder = os.path.dirname(spec.origin)
    return ModelFiles(
        config=None,
        tokenizer=f"{folder}/tokenizers/l2_supercat_tokenizer_config.json",
        weights=f"{folder}/weights/l2_supercat_256.safetensors",
    )


def _from_hub(name: str, file: str, settings: Settings, may_download: bool) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    env, cache = settings.env, _cache(settings)
    if isinstance(path := try_to_load_from_cache(name, file, cache), str):
        return path
    if env.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
        raise SemanticUnavailable(
            f"The model {name} is not in {cache}", "Unset HF_HUB_OFFLINE, or name a folder"
        )
    if not may_download:
        raise SemanticUnavailable(f"The model {name} is not downloaded yet", "Run `threadkeep sync`")
    try:
        endpoint, token = env.get("HF_ENDPOINT") or "https://huggingface.co", env.get("HF_TOKEN")
        return str(hf_hub_download(name, file, cache_dir=cache, endpoint=endpoint, token=token or False))
    except Exception as error:  # Its HTTP library's errors have no base in common with its own.
        raise SemanticUnavailable(
            f"Cannot download {file} of {name} ({type(error).__name__})",
            "Check the model's name and the network, or name a folder by its full path",
        ) from error


def _cache(settings: Settings) -> str:
    """Where other Hugging Face clients keep models too."""
    env = settings.env
    caches = env.get("XDG_CACHE_HOME") or os.path.join(settings.home or settings.store, ".cache")
    home = env.get("HF_HOME") or os.path.join(caches, "huggingface")
    return expand(env.get("HF_HUB_CACHE") or os.path.join(home, "hub"), settings.home)
