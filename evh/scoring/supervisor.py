"""One worker process, watched: a scorer that hangs or kills it is pinned on the item."""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from evh.identity.scorers import ScorerSource
from evh.records.rows import Gap, OutputHead
from evh.scoring.batch import EVALUATION_ERROR, Batch, BatchScores, Failure

_START = (
    "import sys; sys.path.append(sys.argv.pop()); "
    "from evh.scoring.worker import serve; serve(sys.argv.pop())"
)
_STARTING = -2
_LEAST_START_SECONDS = 60


class Supervisor:
    def __init__(self, root: Path) -> None:
        self._root = root
        handle, name = tempfile.mkstemp(prefix="evh-")
        os.close(handle)
        self._marker = Path(name)
        self._closed = threading.Event()
        self._start()

    def score(self, source: ScorerSource, batch: Batch) -> BatchScores:
        while True:
            try:
                return self._ask(source, batch)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                failure = self._post_mortem(source, batch)
            if self._closed.is_set():
                return BatchScores(failure=failure)
            self._stop()
            self._start()
            if failure.item is None or not batch.keep_going:
                return BatchScores(failure=failure)
            batch.settled[failure.item] = Gap(EVALUATION_ERROR, failure.reason)

    def close(self) -> None:
        self._closed.set()
        self._stop()
        self._marker.unlink(missing_ok=True)

    def _start(self) -> None:
        self._marker.write_bytes(_STARTING.to_bytes(8, sys.byteorder, signed=True))
        self._loaded: ScorerSource | None = None
        self._hung = False
        home = Path(__file__).resolve().parents[2]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, self._marker, home],
            cwd=self._root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # The order of a set must not differ between one scoring and the next.
            env={**os.environ, "PYTHONHASHSEED": "0"},
        )

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()

    def _ask(self, source: ScorerSource, batch: Batch) -> BatchScores:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        answered = threading.Event()
        threading.Thread(target=self._watch, args=(source.timeout, answered), daemon=True).start()
        try:
            pickle.dump((None if source is self._loaded else source, batch), requests)
            requests.flush()
            answer: BatchScores = pickle.load(replies)
        finally:
            answered.set()
        self._loaded = None if answer.failure else source
        return answer

    def _watch(self, timeout: float, answered: threading.Event) -> None:
        position, since = None, time.monotonic()
        while not answered.wait(min(timeout / 4, 1)):
            if position != (now := self._position()):
                position, since = now, time.monotonic()
            allowed = max(timeout, _LEAST_START_SECONDS) if now == _STARTING else timeout
            if time.monotonic() - since > allowed:
                self._hung = True
                self._process.kill()
                return

    def _position(self) -> int:
        with suppress(FileNotFoundError):
            return int.from_bytes(self._marker.read_bytes(), sys.byteorder, signed=True)
        return _STARTING

    def _post_mortem(self, source: ScorerSource, batch: Batch) -> Failure:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        status = self._process.returncode
        if self._hung:
            reason = f"no answer within {source.timeout:g} s, the goal's `scorer_timeout`"
        elif status and status < 0:
            reason = f"its process was killed by signal {-status}"
        else:
            reason = f"its process exited with status {status}"
        heads = msgspec.json.Decoder(OutputHead).decode_lines(batch.outputs)
        position = self._position()
        known = 0 <= position < len(heads) and heads[position].id not in batch.settled
        return Failure(heads[position].id if known else None, reason)
