"""Scoring in worker processes on this machine."""

import os
import queue
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from evh.findings import Finding
from evh.identity.scorers import ScorerSource
from evh.scoring.batch import Batch, BatchScores
from evh.scoring.workers.supervisor import Supervisor
from evh.scoring.workers.undeclared import UndeclaredFiles
from evh.usercode.call_pool import CallPools

# Each further process loads the scorer again, which work shorter than this does not repay.
_ALONE_SECONDS = 0.2
_BATCH_OF_A_LONG_RUN_BYTES = 200_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Processes:
    """Up to `jobs` processes on this machine. Each starts when there is a batch for it."""

    def __init__(self, root: Path, jobs: int | None = None) -> None:
        self.pools = CallPools()
        self._root = root
        self._undeclared = UndeclaredFiles(root)
        self._jobs = jobs or usable_cores()
        self._threads = ThreadPoolExecutor(self._jobs)
        self._workers: list[Supervisor] = []
        self._idle: queue.LifoQueue[Supervisor] = queue.LifoQueue()
        self._alone_until: float | None = None
        self._closed = False

    def map(self, source: ScorerSource, batches: Iterable[Batch]) -> Iterator[BatchScores]:
        pending: deque[Future[BatchScores]] = deque()
        for batch in batches:
            if not self._workers:
                self._idle.put(self._new_worker())
            pending.append(self._threads.submit(self._score, source, batch))
            if len(pending) > 4 * self._jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def notes(self) -> list[Finding]:
        return self._undeclared.notes()

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
        self.pools.close()

    def _score(self, source: ScorerSource, batch: Batch) -> BatchScores:
        self._alone_until = self._alone_until or time.monotonic() + _ALONE_SECONDS
        is_long = len(batch.outputs) > _BATCH_OF_A_LONG_RUN_BYTES
        patience = 0 if is_long else max(0, self._alone_until - time.monotonic())
        try:
            worker = self._idle.get(timeout=patience)
        except queue.Empty:
            worker = self._new_worker()
        if self._closed:
            worker.close()
        try:
            return worker.score(source, batch)
        finally:
            self._idle.put(worker)

    def _new_worker(self) -> Supervisor:
        self._workers.append(worker := Supervisor(self._root, self._undeclared.add))
        return worker
