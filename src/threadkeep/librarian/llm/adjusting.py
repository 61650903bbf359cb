"""Learning from a refusal what an endpoint wants. No API tells of its limits beforehand."""

import re

from threadkeep.librarian.llm.dialogue import ModelFailed
from threadkeep.librarian.llm.endpoints import Endpoint

_NO_ROUTE, _INVALID = (404, 405), (400, 422)
_FEWEST_TOKENS = 500
_OUTPUT_CAP = r"max\w*[_ ]tokens|output tokens|completion tokens"


def adjusted(endpoint: Endpoint, error: ModelFailed) -> Endpoint | None:
    """The endpoint without what it has refused, or None if nothing is left to try."""
    if error.status in _NO_ROUTE and endpoint.other_url and "model" not in error.detail:
        return endpoint._replace(url=endpoint.other_url, other_url="")
    if error.status not in _INVALID:
        return None
    said = error.detail.lower()
    if endpoint.api == "anthropic":
        cap = _lower_cap(endpoint.max_tokens, said) if re.search(_OUTPUT_CAP, said) else 0
        return endpoint._replace(max_tokens=cap) if cap >= _FEWEST_TOKENS else None
    if endpoint.takes_temperature and "temperature" in said:
        return endpoint._replace(takes_temperature=False)
    if not endpoint.reasoning_effort and re.search("reasoning.effort", said):
        return endpoint._replace(reasoning_effort="none")
    return None


def _lower_cap(refused: int, said: str) -> int:
    """The cap that a refusal names, or else half."""
    named = (int(number.replace(",", "")) for number in re.findall(r"\b\d+(?:,\d{3})*\b", said))
    return max(
        (number for number in named if _FEWEST_TOKENS <= number <= refused * 0.9), default=refused // 2
    )
