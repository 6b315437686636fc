"""One scoring worker, watched: a scorer that hangs or kills it is pinned on the item."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from evh.identity.scorers import ScorerSource
from evh.records.rows import Gap, OutputHead
from evh.scoring.batch import EVALUATION_ERROR, Batch, BatchScores, Failure
from evh.scoring.workers import SERVICE, scorer_environment
from evh.usercode.channel import ChannelClosed
from evh.usercode.file_use import UsedFiles
from evh.usercode.worker import Worker

_STARTING = -2
_LEAST_START_SECONDS = 60
_SECONDS_TO_EXIT = 1


class Supervisor:
    """It starts a worker for the first batch, and another after each that dies."""

    def __init__(self, root: Path, on_use: Callable[[ScorerSource, UsedFiles], None]) -> None:
        self._root = root
        self._on_use = on_use
        handle, name = tempfile.mkstemp(prefix="evh-")
        os.close(handle)
        self._marker = Path(name)
        self._lock = threading.Lock()
        self._worker: Worker | None = None
        self._loaded: ScorerSource | None = None
        self._closed = self._busy = self._hung = False

    def score(self, source: ScorerSource, batch: Batch) -> BatchScores:
        while worker := self._running_worker():
            try:
                return self._ask(worker, source, batch)
            except ChannelClosed:
                failure = self._post_mortem(worker, source, batch)
            self._worker = None
            if failure.item is None or not batch.keep_going:
                return BatchScores(failure=failure)
            batch.settled[failure.item] = Gap(EVALUATION_ERROR, failure.reason)
        return BatchScores(failure=Failure(None, "scoring was stopped"))

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if worker := self._worker:
            worker.close(0 if self._busy else _SECONDS_TO_EXIT)
        self._marker.unlink(missing_ok=True)

    def _running_worker(self) -> Worker | None:
        with self._lock:
            if self._closed:
                return None
            if self._worker is None or self._hung:
                self._marker.write_bytes(_STARTING.to_bytes(8, sys.byteorder, signed=True))
                self._loaded, self._hung = None, False
                self._worker = Worker(self._root, SERVICE, scorer_environment())
                with suppress(ChannelClosed):
                    self._worker.channel.send(str(self._marker))
            return self._worker

    def _ask(self, worker: Worker, source: ScorerSource, batch: Batch) -> BatchScores:
        answered = threading.Event()
        watch = (worker, source.timeout, answered)
        watcher = threading.Thread(target=self._watch, args=watch, daemon=True)
        watcher.start()
        self._busy = True
        try:
            worker.channel.send((None if source is self._loaded else source, batch))
            reply: tuple[BatchScores, UsedFiles | None] = worker.channel.receive()
        finally:
            self._busy = False
            answered.set()
            watcher.join()
        answer, used = reply
        if used:
            self._on_use(source, used)
        self._loaded = None if answer.failure else source
        return answer

    def _watch(self, worker: Worker, timeout: float, answered: threading.Event) -> None:
        position, since = None, time.monotonic()
        while not answered.wait(min(timeout / 4, 1)):
            if position != (now := self._position()):
                position, since = now, time.monotonic()
            allowed = max(timeout, _LEAST_START_SECONDS) if now == _STARTING else timeout
            if time.monotonic() - since > allowed:
                self._hung = True
                worker.kill()
                return

    def _position(self) -> int:
        with suppress(FileNotFoundError):
            return int.from_bytes(self._marker.read_bytes(), sys.byteorder, signed=True)
        return _STARTING

    def _post_mortem(self, worker: Worker, source: ScorerSource, batch: Batch) -> Failure:
        reason = worker.cause_of_death()
        if self._hung:
            reason = f"no answer within {source.timeout:g} s, the goal's `scorer_timeout`"
        heads = msgspec.json.Decoder(OutputHead).decode_lines(batch.outputs)
        position = self._position()
        known = 0 <= position < len(heads) and heads[position].id not in batch.settled
        return Failure(heads[position].id if known else None, reason)
