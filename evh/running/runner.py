"""Making many paid calls: so many at once, at a set rate, each with a time-out and retries.

One thread decides everything. The calls run on daemon threads, so that one that hangs can be
left behind.
"""

import heapq
import queue
import random
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from evh.progress import SILENT, Progress
from evh.project.endpoints import Pace, Price
from evh.providers.failures import CallFailure, from_exception
from evh.providers.output import Output
from evh.providers.prices import call_of
from evh.records.rows import Call
from evh.running.budget import Budget

REMOTE_CONCURRENCY = 4
FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30
_LONGEST_RETRY_AFTER = 300
_GRACE_SECONDS = 2


class Outcome(NamedTuple):
    key: str
    output: Output | None
    """Beside a failure, what came back all the same."""
    failure: CallFailure | None
    call: Call


@dataclass(eq=False)
class _Try:
    key: str
    number: int
    began: float
    answer: Output | CallFailure | None = None
    seconds: float = 0


@dataclass
class Runner:
    call: Callable[[str], Output]
    keep: Callable[[Outcome], None]
    """Gets each key's outcome before another call starts. A later one replaces an earlier."""
    pace: Pace
    prices: Mapping[str, Price] = field(default_factory=dict)
    budget: Budget = field(default_factory=Budget)
    progress: Progress = SILENT

    def __post_init__(self) -> None:
        self.fatal: CallFailure | None = None
        self._due: list[tuple[float, int, str, int]] = []
        self._flying: dict[_Try, None] = {}
        self._arrived: queue.SimpleQueue[_Try] = queue.SimpleQueue()
        self._work: queue.SimpleQueue[_Try | None] = queue.SimpleQueue()
        self._threads = self._busy = 0
        self._next_start = 0.0
        self._answered: set[str] = set()
        self._failed: set[str] = set()

    def run(self, label: str, keys: Iterable[str]) -> bool:
        """Whether every key got its outcome. If not, `fatal` or the budget says why."""
        self._due = [(0, order, key, 0) for order, key in enumerate(keys)]
        self.progress.begin(label, len(self._due))
        try:
            while (wait := self._start_what_may()) is not None:
                self._receive(wait)
        except KeyboardInterrupt:  # Calls in flight are paid for: give them a moment to land.
            until = time.monotonic() + _GRACE_SECONDS
            while self._flying and (left := until - time.monotonic()) > 0:
                self._receive(left)
            raise
        finally:
            for _ in range(self._threads):
                self._work.put(None)
        return not (self._due or self.fatal)

    def _start_what_may(self) -> float | None:
        """Returns how long to wait for an answer, or None when nothing is left to wait for."""
        moments = []
        while self._due and not self.fatal and len(self._flying) < (self.pace.concurrency or 1):
            if self._due[0][2] in self._answered:
                heapq.heappop(self._due)
            elif not self.budget.allows(len(self._flying)):
                break
            elif (moment := max(self._due[0][0], self._next_start)) > time.monotonic():
                moments.append(moment)
                break
            else:
                self._start(*heapq.heappop(self._due)[2:])
        if self._flying:
            moments.append(next(iter(self._flying)).began + self.pace.timeout)
        return max(0, min(moments) - time.monotonic()) if moments else None

    def _start(self, key: str, number: int) -> None:
        attempt = _Try(key, number, time.monotonic())
        if self.pace.rate:
            self._next_start = attempt.began + 1 / self.pace.rate
        self._flying[attempt] = None
        self._busy += 1
        if self._busy > self._threads:
            self._threads += 1
            threading.Thread(target=self._serve, daemon=True).start()
        self._work.put(attempt)

    def _serve(self) -> None:
        while attempt := self._work.get():
            began = time.perf_counter()
            try:
                attempt.answer = self.call(attempt.key)
            except BaseException as error:
                attempt.answer = from_exception(error)
            attempt.seconds = time.perf_counter() - began
            self._arrived.put(attempt)

    def _receive(self, wait: float) -> None:
        try:
            attempt = self._arrived.get(timeout=wait)
        except queue.Empty:
            self._give_up_on_hung()
            return
        self._busy -= 1
        in_time = attempt in self._flying
        self._flying.pop(attempt, None)
        # An answer that comes after its time-out was paid for too.
        if attempt.answer and (in_time or isinstance(attempt.answer, Output)):
            self._settle(attempt, attempt.answer, attempt.seconds)

    def _give_up_on_hung(self) -> None:
        timeout = self.pace.timeout
        for attempt in [each for each in self._flying if each.began + timeout <= time.monotonic()]:
            del self._flying[attempt]
            failure = CallFailure("timeout", f"no answer within {timeout:g} s", retryable=True)
            self._settle(attempt, failure, timeout)

    def _settle(self, attempt: _Try, answer: Output | CallFailure, seconds: float) -> None:
        key = attempt.key
        output, failure = (answer, None) if isinstance(answer, Output) else (answer.paid, answer)
        call = call_of(output, seconds, self.prices)
        self.budget.add(call, answered=output is not None)
        if key in self._answered:
            return
        if failure and failure.fatal:
            self.fatal = self.fatal or failure
        elif not (failure and self._will_retry(attempt, failure)):
            self.keep(Outcome(key, output, failure, call))
            is_news = key not in self._failed
            self._failed.discard(key)
            (self._failed if failure else self._answered).add(key)
            failures = f"{len(self._failed):,} failed" if self._failed else ""
            self.progress.advance(is_news, ", ".join(filter(None, [failures, self.budget.words()])))

    def _will_retry(self, attempt: _Try, failure: CallFailure) -> bool:
        asked = failure.retry_after or 0
        if (
            not failure.retryable
            or attempt.number >= self.pace.retries
            or asked > _LONGEST_RETRY_AFTER
        ):
            return False
        now = time.monotonic()
        # A server that asks for a pause asks it of every call, not just of this one.
        self._next_start = max(self._next_start, now + asked)
        backoff = min(FIRST_BACKOFF * 2**attempt.number, _LONGEST_BACKOFF) * random.uniform(0.75, 1)
        heapq.heappush(self._due, (now + (asked or backoff), 0, attempt.key, attempt.number + 1))
        return True
