"""Work that runs on another thread, such as a request to the hub."""

import time
from collections.abc import Callable
from threading import Thread
from typing import Generic, ParamSpec, TypeVar

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")


class Future(Generic[_Result]):
    """The result of work that starts at once, on a daemon thread.

    An executor would keep the process alive for a request that was given up on. Such a thread ends when
    its socket times out.
    """

    def __init__(self, work: Callable[_Given, _Result], *args: _Given.args, **kwargs: _Given.kwargs) -> None:
        self._results: list[_Result] = []
        self._error: Exception = TimeoutError()
        self._started = time.monotonic()
        self._thread = Thread(target=self._run, args=[lambda: work(*args, **kwargs)], daemon=True)
        self._thread.start()

    def result(self, timeout: float | None = None) -> _Result:
        """Wait for the result. Raises what the work raised, or TimeoutError `timeout` s after its start."""
        self._thread.join(None if timeout is None else self._started + timeout - time.monotonic())
        if not self._results:
            raise self._error
        return self._results[0]

    def _run(self, work: Callable[[], _Result]) -> None:
        try:
            self._results.append(work())
        except Exception as error:
            self._error = error
