"""What a model's tokens cost: by the user's own prices, the agent's record, or the genai-prices library."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from threadkeep.base.errors import BadSetting
from threadkeep.base.model import Json, to_datetime
from threadkeep.formats.items import Usage
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_LIBRARY_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_hour": "cache_write_1h_mtok",
}


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_hour: float

    @classmethod
    def of(cls, given: Mapping[str, float]) -> "Rates":
        """Cached tokens with no price of their own cost as much as other input."""
        write = given.get("cache_write", fresh := given["input"])
        read, hour = given.get("cache_read", fresh), given.get("cache_write_hour", write)
        return cls(
            input=fresh, output=given["output"], cache_read=read, cache_write=write, cache_write_hour=hour
        )

    def cost(self, call: Usage) -> float:
        hour = min(call.cache_write_hour, call.cache_write)
        cached = call.cache_read * self.cache_read + (call.cache_write - hour) * self.cache_write
        return (
            call.input * self.input + call.output * self.output + cached + hour * self.cache_write_hour
        ) / 1e6


class Prices:
    def __init__(self, own: Mapping[str, Json]) -> None:
        """`own` is the setting `prices`: rates by a model's name, or by a glob."""
        self._own = {pattern.lower(): _checked(pattern, rates) for pattern, rates in own.items()}
        self._sources: dict[str, tuple[Rates | None, ModelInfo | None]] = {}

    def cost(self, call: Usage, is_total: bool) -> float | None:
        """In dollars, or None if no price is known. A total of many calls gets no long-context price."""
        if (name := (call.model or "unknown").lower()) not in self._sources:
            self._sources[name] = self._own_rates(name), _listed_model(name)
        own, listed = self._sources[name]
        if own:
            return own.cost(call)
        if call.cost or not listed:
            return call.cost
        context = 0 if is_total else call.input + call.cache_read + call.cache_write
        return (rates := _listed_rates(listed, call.time or 0, context)) and rates.cost(call)

    def _own_rates(self, name: str) -> Rates | None:
        matching = (pattern for pattern in self._own if fnmatchcase(name, pattern))
        return self._own.get(name) or self._own.get(max(matching, key=len, default=""))


def _checked(pattern: str, given: Json) -> Rates:
    if (
        isinstance(given, dict)
        and {"input", "output"} <= given.keys() <= _LIBRARY_NAMES.keys()
        and all(type(rate) in (int, float) and 0 <= rate < 1e9 for rate in given.values())
    ):
        return Rates.of(given)
    raise BadSetting(
        f"The prices of {pattern!r} cannot be used",
        "Give `input` and `output`, and if they differ `cache_read`, `cache_write` and `cache_write_hour`,"
        " each in dollars for a million tokens",
    )


def _listed_model(name: str) -> "ModelInfo | None":
    import genai_prices  # It takes half a second to load.

    for model, provider in _spellings(name):
        with suppress(LookupError):
            return genai_prices.calc_price(genai_prices.Usage(), model, provider_id=provider).model
    return None


def _spellings(name: str) -> Iterator[tuple[str, str | None]]:
    """The name at its maker's, without a router's prefix, and at those who sell it under that very name."""
    yield name, None
    yield name.rpartition("/")[2], None
    yield name, "openrouter" if "/" in name else "aws"


def _listed_rates(model: "ModelInfo", time: int, context: int) -> Rates | None:
    """The rates at that time, for a call with so much input. The library's own sum is 50 times slower."""
    prices, rates = vars(model.get_prices(to_datetime(time))), {}
    for ours, theirs in _LIBRARY_NAMES.items():
        if (price := prices.get(theirs)) is not None:
            tiers = [tier.price for tier in getattr(price, "tiers", ()) if context > tier.start]
            rates[ours] = float(tiers[-1] if tiers else getattr(price, "base", price))
    return Rates.of(rates) if {"input", "output"} <= rates.keys() else None
