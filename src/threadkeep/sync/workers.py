"""Sharing sessions out among worker processes. Each is a new Python: nothing is forked."""

import pickle
import subprocess
import sys
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from threadkeep.archive.records import Chunk
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.formats.summary import Summary
from threadkeep.fs.system import start_piped
from threadkeep.sync.pending import Derivation
from threadkeep.sync.worker import Assignment

# Without -P, a folder of our name in the current one would be run instead.
_COMMAND = [sys.executable, "-P", "-c", "from threadkeep.sync.worker import main; main()"]


def start_workers(most: int, masker: Masker) -> "Workers | None":
    """None if no process may be started here, as in some sandboxes."""
    try:
        return Workers(most, masker.own_patterns)
    except OSError:
        return None


class Workers:
    """A session stays with one worker, which remembers it. Another is started only when all are busy."""

    def __init__(self, most: int, secret_patterns: Sequence[str]) -> None:
        self._most, self._patterns = most, secret_patterns
        self._workers = [_Worker(secret_patterns)]
        self._holders: dict[int, _Worker] = {}

    def __contains__(self, session: int) -> bool:
        return session in self._holders

    def submit(self, chunks: list[Chunk], summary: Summary | None) -> Future[Derivation]:
        """Have a session's next chunks derived. Its first come with a `summary`."""
        if (session := chunks[0].session) not in self._holders:
            if all(worker.load for worker in self._workers):
                self._start()
            self._holders[session] = min(self._workers, key=lambda worker: worker.load)
        return self._holders[session].submit(chunks, summary)

    def keep_only(self, sessions: Collection[int]) -> None:
        """Let the workers drop what they remember of all other sessions."""
        for session in self._holders.keys() - sessions:
            self._holders.pop(session).finished.append(session)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _start(self) -> None:
        try:
            if len(self._workers) < self._most:
                self._workers.append(_Worker(self._patterns))
        except OSError:
            self._most = len(self._workers)


class _Worker:
    def __init__(self, secret_patterns: Sequence[str]) -> None:
        self._process: subprocess.Popen[bytes] = start_piped(_COMMAND)
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        pickle.dump(secret_patterns, self._input)
        self._thread = ThreadPoolExecutor(1)
        self._given = self._done = 0  # In bytes. Each has one thread that writes it.
        self.finished: list[int] = []

    @property
    def load(self) -> int:
        return self._given - self._done

    def submit(self, chunks: list[Chunk], summary: Summary | None) -> Future[Derivation]:
        assignment, self.finished = Assignment(chunks, summary, self.finished), []
        self._given += (size := sum(len(chunk.data) for chunk in chunks))
        return self._thread.submit(self._ask, assignment, size)

    def close(self) -> None:
        self._process.kill()  # It holds nothing that is not queued in the archive.
        self._thread.shutdown(cancel_futures=True)
        with suppress(BrokenPipeError):
            self._input.close()
        self._output.close()
        self._process.wait()

    def _ask(self, assignment: Assignment, size: int) -> Derivation:
        try:
            self._input.write(pickle.dumps(assignment))
            self._input.flush()
            derivation: Derivation = pickle.load(self._output)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
            raise StoreError(
                f"A worker process ended with status {self._process.wait()}, perhaps for lack of memory",
                "Nothing is lost. Sync again, and set `parallel_sync = false` if it goes on happening",
            ) from error
        self._done += size
        return derivation
