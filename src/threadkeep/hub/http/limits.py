"""How often one user, or one address without a valid token, may ask this process."""

import math
import time
from collections.abc import Callable

from threadkeep.web.failures import Refused

_MOST_ASKERS = 100_000


class RateLimit:
    """A minute's allowance may be spent at once, and comes back evenly. For the event loop's thread only."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._clock = per_minute, clock
        self._whole_at: dict[object, float] = {}

    def spend(self, asker: object) -> None:
        if not self._per_minute:
            return
        now = self._clock()
        whole_at = max(self._whole_at.get(asker, now), now) + 60 / self._per_minute
        if (wait := math.ceil(round(whole_at - now - 60, 6))) > 0:
            raise Refused(429, f"That is over {self._per_minute:,} requests a minute", f"Wait {wait} s", wait)
        if len(self._whole_at) >= _MOST_ASKERS:
            self._whole_at.clear()
        self._whole_at[asker] = whole_at
