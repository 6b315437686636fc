"""Scorers and Python adapters on a Dask cluster. They are sent their files: no disk is shared.

A Dask worker runs users' code in workers of evh's, as this machine does.
"""

import atexit
import logging
import pickle
import tempfile
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from evh import findings
from evh.errors import EvhError, missing_extra
from evh.findings import Finding
from evh.identity.scorers import ScorerSource
from evh.scoring.batch import Batch, BatchScores
from evh.scoring.workers.supervisor import Supervisor
from evh.scoring.workers.undeclared import UndeclaredFiles
from evh.usercode.call_pool import CallPool, CallPools, CallTimedOut, WorkerDied
from evh.usercode.call_service import Load, LoadFailed
from evh.usercode.code import Code
from evh.usercode.file_use import UsedFiles

_CALL_ERRORS = (CallTimedOut, LoadFailed, WorkerDied)


class Cluster:
    def __init__(self, root: Path, address: str) -> None:
        self._undeclared = UndeclaredFiles(root)
        self.pools = CallPools()
        self._address = address
        self._client = _connect(address)
        self._said_no_workers = threading.Lock()

    def map(self, source: ScorerSource, batches: Iterable[Batch]) -> Iterator[BatchScores]:
        pending: deque[Any] = deque()
        ahead = 4 * max(1, sum(self._client.nthreads().values()))
        for batch in batches:
            pending.append(self._client.submit(_score, source, batch, pure=False))
            if len(pending) > ahead:
                yield self._scores(source, pending.popleft())
        while pending:
            yield self._scores(source, pending.popleft())

    def caller(
        self, code: Code, load: Load, patience: float, used: UsedFiles
    ) -> Callable[[Any, float], Any]:
        """Like `CallPool.call`. A call's time starts when a worker takes it from the queue.

        `used` learns what the calls looked for.
        """
        # Sent once. As bytes, since Dask would look inside tuples and dicts for tasks.
        parcel = self._client.submit(bytes, pickle.dumps((code, load)), pure=False)
        self._wait(parcel, patience)
        key = uuid.uuid4().hex

        def call(request: Any, timeout: float) -> Any:
            arguments = (key, parcel, pickle.dumps(request), timeout)
            future = self._client.submit(_call, *arguments, pure=False)
            answer, sought = self._result(future, patience)
            used.sought |= sought
            if isinstance(answer, _CALL_ERRORS):
                raise answer
            return answer

        return call

    def notes(self) -> list[Finding]:
        return self._undeclared.notes()

    def close(self) -> None:
        self._client.close()
        self.pools.close()

    def _scores(self, source: ScorerSource, future: Any) -> BatchScores:
        reply: tuple[BatchScores, UsedFiles] = self._result(future, source.timeout)
        scores, used = reply
        self._undeclared.add(source, used)
        return scores

    def _result(self, future: Any, patience: float) -> Any:
        self._wait(future, patience)
        try:
            return future.result()
        except Exception as error:  # The failures of users' code come back as values.
            fix = "install this version of evh on every worker, and check the cluster's logs"
            raise EvhError(findings.CLUSTER_FAILED, f"the cluster failed: {error!r}", fix) from None

    def _wait(self, future: Any, patience: float) -> None:
        """For as long as there are workers. A cluster that grows on demand may begin with none."""
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        last_seen = time.monotonic()
        while not (future.done() or done.wait(1)):
            if self._has_workers():
                last_seen = time.monotonic()
                continue
            lack = f"the Dask scheduler at {self._address} has no workers"
            fix = f"dask worker {self._address}"
            if time.monotonic() - last_seen > patience:
                raise EvhError(findings.NO_WORKERS, f"{lack}, and none came in {patience:g} s", fix)
            if self._said_no_workers.acquire(blocking=False):
                said = "%s. Waiting up to %g s for one; to start one: %s"
                logging.getLogger("evh").warning(said, lack, patience, fix)

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads())
        except Exception:  # The scheduler has gone. Dask is about to fail the task, and say why.
            return False


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("dask", "--scheduler") from None
    try:
        return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        message = f"no Dask scheduler answers at {address}: {error}"
        raise EvhError(findings.NO_SCHEDULER, message, "start one with: dask scheduler") from None


# The rest runs on the Dask workers.


def _unpacked(code: Code) -> tempfile.TemporaryDirectory[str]:
    """The code's files in a folder of their own, which stands for the project's root."""
    folder = tempfile.TemporaryDirectory(prefix="evh-")
    for path, content in code.files.items():
        target = Path(folder.name, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    return folder


_on_this_thread = threading.local()


def _score(source: ScorerSource, batch: Batch) -> tuple[BatchScores, UsedFiles]:
    """Each thread keeps one watched process, for the scorer that it last used."""
    held = _on_this_thread.__dict__
    if held.get("source") != source:
        if "supervisor" in held:
            held["supervisor"].close()
        folder = _unpacked(source.code)
        supervisor = Supervisor(Path(folder.name), lambda _, more: held["used"].update(more))
        held.update(source=source, folder=folder, supervisor=supervisor)
        atexit.register(held["supervisor"].close)
    held["used"] = UsedFiles()
    return held["supervisor"].score(held["source"], batch), held["used"]


class _HeldPool:
    """An arm's worker, which the threads of one Dask worker share."""

    def __init__(self, parcel: bytes) -> None:
        code, load = pickle.loads(parcel)
        self.calls = 0
        self._folder = _unpacked(code)
        self.pool = CallPool(Path(self._folder.name))
        self.pool.load(load)

    def close(self) -> None:
        self.pool.close()
        self._folder.cleanup()


_held: dict[str, _HeldPool] = {}
_holding = threading.Lock()


def _call(key: str, parcel: bytes, request: bytes, timeout: float) -> tuple[Any, set[str]]:
    try:
        with _holding:
            if key not in _held:  # Another user's arm may be in the middle of a call.
                for idle in [other for other, held in _held.items() if not held.calls]:
                    _held.pop(idle).close()
                _held[key] = _HeldPool(parcel)
            held = _held[key]
            held.calls += 1
        try:
            return held.pool.call(pickle.loads(request), timeout), {*held.pool.used.sought}
        finally:
            with _holding:
                held.calls -= 1
    except _CALL_ERRORS as error:
        return error, set()
