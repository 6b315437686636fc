"""Calling one piece of users' code from many threads, in a worker that is replaced when it fails.

All calls share one process, as they would in a script: a model is loaded once, and a client or a
rate limiter is common to them.
"""

import itertools
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any

from evh.usercode.call_service import Cancelled, Load, LoadFailed
from evh.usercode.channel import ChannelClosed
from evh.usercode.file_use import UsedFiles
from evh.usercode.worker import SECONDS_TO_LEAVE_PIPE, Worker

_SERVICE = "evh.usercode.call_service:serve"
_SECONDS_TO_CANCEL = 2
_SECONDS_TO_EXIT = 30
_SECONDS_TO_EXIT_MID_CALL = 2
_BYTES_THAT_ANY_PIPE_HOLDS = 4000


class CallTimedOut(Exception):
    """The call was stopped, or will be once the calls beside it have answered."""


class WorkerDied(Exception):
    def __init__(self, cause: str, was_alone: bool = True) -> None:
        super().__init__(cause)
        self.was_alone = was_alone
        """Whether the call was the only one in the worker, and so the likely cause."""
        self.seconds: float | None = None
        """How long the call had run."""


class CallPool:
    def __init__(self, root: Path) -> None:
        self.used = UsedFiles()
        """By the handler that was loaded last. It is up to date whenever a call returns."""
        self._noting = threading.Lock()
        self._root = root
        self._load: Load | None = None
        self._shared: _CallWorker | None = None
        self._lone: _CallWorker | None = None
        self._workers: list[_CallWorker] = []
        self._choosing = threading.Lock()
        self._alone = threading.Lock()
        self._starting = threading.Lock()
        self._closed = False

    def load(self, load: Load) -> None:
        """Load a handler in place of the last, while no call is in flight. Raises LoadFailed."""
        with self._choosing:
            self._load, self.used = load, UsedFiles()
            self._shared = self._loaded(self._shared)

    def call(self, request: object, timeout: float) -> Any:
        """The handler's answer. The time that a new worker takes to load is not counted."""
        with self._choosing:
            worker = self._shared = self._loaded(self._shared)
            pending = worker.send(request)
        try:
            return worker.answer(pending, timeout)
        except WorkerDied as death:
            if death.was_alone:
                raise
        # Any of the calls in flight may have been the cause. Only the one that was should fail.
        with self._alone:
            worker = self._lone = self._loaded(self._lone)
            return worker.answer(worker.send(request), timeout)

    def close(self) -> None:
        with self._starting:
            self._closed = True
        for worker in self._workers:
            worker.close()

    def _loaded(self, worker: "_CallWorker | None") -> "_CallWorker":
        assert self._load
        if worker is None or not worker.takes_calls:
            with self._starting:
                if self._closed:
                    raise WorkerDied("evh is stopping")
                worker = _CallWorker(self._root, self.used.loaded.copy(), self._note)
                self._workers = [each for each in self._workers if not each.has_ended] + [worker]
        if worker.loaded is not self._load:
            worker.load(self._load)
        return worker

    def _note(self, more: UsedFiles) -> None:
        with self._noting:
            self.used.update(more)


class CallPools:
    """The pools of one command: one for each role, such as "adapter" or "judge".

    Arms that follow one another with the same adapter share a worker, and so import its libraries
    once. Another adapter gets another, after the first has given back its memory.
    """

    def __init__(self) -> None:
        self._pools: dict[str, tuple[Hashable, CallPool]] = {}

    def get(self, role: str, root: Path, code: Hashable) -> CallPool:
        if role in self._pools and self._pools[role][0] != code:
            self.release(role)
        if role not in self._pools:
            self._pools[role] = code, CallPool(root)
        return self._pools[role][1]

    def release(self, role: str) -> None:
        if role in self._pools:
            self._pools.pop(role)[1].close()

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1][1].close()


def _terminal() -> str | None:
    """The name of the terminal that is evh's input. A pipe is not shared: evh may be reading it."""
    if not os.isatty(0):
        return None
    with suppress(OSError):
        return "CONIN$" if sys.platform == "win32" else os.ttyname(0)
    return None


_Pending = tuple[int, "queue.SimpleQueue[Any]"]


class _CallWorker:
    """One worker with any number of calls in flight."""

    def __init__(
        self, root: Path, loaded: dict[str, bytes], note: Callable[[UsedFiles], None]
    ) -> None:
        self.loaded: Load | None = None
        self.has_ended = False
        self._note = note
        self._worker = Worker(root, _SERVICE)
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._waiting: dict[int, queue.SimpleQueue[Any]] = {}
        self._keeps_time = self._is_loading = self._had_late_call = self._has_hung_call = False
        # A thread does the writing: a worker that has hung may leave its pipe full.
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        # The code finds the packages that evh's own process would, such as a notebook's.
        search_path = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100
        self._outbox.put(pickle.dumps((search_path, loaded, _terminal())))
        self._threads = [
            threading.Thread(target=work, daemon=True) for work in (self._write, self._read)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def takes_calls(self) -> bool:
        return not (self.has_ended or self._has_hung_call)

    def load(self, load: Load) -> None:
        self._is_loading = True
        answer = self.send(load)[1].get()
        self._is_loading = False
        if isinstance(answer, LoadFailed | WorkerDied):
            self.close()
            raise answer if isinstance(answer, LoadFailed) else LoadFailed(str(answer), "")
        self.loaded, self._keeps_time = load, answer.keeps_time

    def send(self, request: object) -> _Pending:
        answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        number = next(self._numbers)
        data = pickle.dumps((number, request))
        with self._lock:
            if self.has_ended:
                answers.put(WorkerDied(self._worker.kill(), was_alone=False))
                return number, answers
            is_pipe_empty = self.loaded and not (self._waiting or self._had_late_call)
            self._waiting[number] = answers
        if is_pipe_empty and len(data) <= _BYTES_THAT_ANY_PIPE_HOLDS:
            with suppress(ChannelClosed):  # Waking the writer takes longer than a quick call.
                self._worker.channel.send_pickled(data)
        else:
            self._outbox.put(data)
        return number, answers

    def answer(self, pending: _Pending, timeout: float) -> Any:
        (number, answers), began = pending, time.perf_counter()
        try:
            answer = answers.get(timeout=timeout + _SECONDS_TO_CANCEL * self._keeps_time)
        except queue.Empty:
            answer = Cancelled(may_have_children=True)
        with self._lock:
            self._waiting.pop(number, None)
            self._had_late_call |= isinstance(answer, Cancelled)
            # Only the end of its process stops a thread, and what a call has started.
            self._has_hung_call |= isinstance(answer, Cancelled) and answer.may_have_children
            is_spent = self._has_hung_call and not self._waiting
        if is_spent:
            self._worker.kill()
        if isinstance(answer, WorkerDied):
            answer.seconds = time.perf_counter() - began
            raise answer
        if isinstance(answer, Cancelled):
            raise CallTimedOut
        return answer

    def close(self) -> None:
        # A cancelled call may have left a thread that Python would wait for.
        is_busy = self._waiting or self._had_late_call
        patience = _SECONDS_TO_EXIT_MID_CALL if is_busy else _SECONDS_TO_EXIT
        self._worker.close(0 if self._is_loading or self.has_ended else patience)
        for thread in self._threads:
            thread.join(SECONDS_TO_LEAVE_PIPE)

    def _write(self) -> None:
        with suppress(ChannelClosed):
            while data := self._outbox.get():
                self._worker.channel.send_pickled(data)

    def _read(self) -> None:
        try:
            while True:
                number, answer, used = self._worker.channel.receive()
                if used:
                    self._note(used)
                with self._lock:
                    if answers := self._waiting.pop(number, None):
                        answers.put(answer)
        except ChannelClosed:
            cause = self._worker.cause_of_death()
        except Exception as error:
            self._worker.kill()
            cause = f"its answer could not be read: {error!r}"
        self._outbox.put(None)
        with self._lock:
            self.has_ended = True
            was_alone = len(self._waiting) == 1 and not self._has_hung_call
            while self._waiting:
                self._waiting.popitem()[1].put(WorkerDied(cause, was_alone))
