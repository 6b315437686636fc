"""Making many paid calls: so many at once, at a set rate, each with a time-out and retries.

One thread decides everything. It and the calls run on daemon threads, so that a call that hangs
can be left behind, and Ctrl-C, which Python raises in the main thread, cuts no answer short.
"""

import heapq
import queue
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent import futures
from dataclasses import dataclass, field
from typing import NamedTuple

from evh.progress import SILENT, Progress
from evh.project.endpoints import Pace, Price
from evh.providers.failures import CallFailure, from_exception, timed_out
from evh.providers.output import ModelOutput, Output
from evh.providers.prices import call_of
from evh.records.rows import Call
from evh.running.budget import Budget
from evh.running.stopping import LONGEST_WAIT, FirstCalls

REMOTE_CONCURRENCY = 4
FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30
_SPOT_CHECKS = 3
_GRACE_SECONDS = 2
_POLL_SECONDS = 0.25


class Outcome(NamedTuple):
    key: str
    output: Output | None
    """Beside a failure, what came back all the same."""
    failure: CallFailure | None
    call: Call

    @property
    def finish_reason(self) -> str | None:
        return self.output.finish_reason if isinstance(self.output, ModelOutput) else None

    @property
    def reasoning(self) -> str | None:
        return self.output.reasoning if isinstance(self.output, ModelOutput) else None


@dataclass(eq=False)
class _CallTry:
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
    has_worked: bool = False
    """The system has answered before, so these keys may be the ones that always fail."""
    stops_hung_calls: bool = False
    """`call` keeps the time-out itself, so the runner never gives up on it."""
    next_start: float = 0.0
    """No call starts before this moment of the monotonic clock."""

    def __post_init__(self) -> None:
        self.fatal: CallFailure | None = None
        self._untried: deque[str] = deque()
        self._retries: list[tuple[float, str, int]] = []
        """A heap of when each is due, its key, and how many tries it has had."""
        self._first_calls = FirstCalls(has_worked=self.has_worked)
        self._spot_checks = 0
        self._flying: dict[_CallTry, None] = {}
        self._arrived: queue.SimpleQueue[_CallTry | None] = queue.SimpleQueue()
        self._work: queue.SimpleQueue[_CallTry | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._busy = 0
        self._is_interrupted = self._is_over = False
        self._settling = threading.Lock()
        self._answered: set[str] = set()
        self._failed: set[str] = set()

    def run(self, label: str, keys: Iterable[str]) -> bool:
        """Whether every key got its outcome. If not, `fatal` or the budget says why."""
        self._untried = deque(keys)
        self.budget.begin(label)
        self.progress.begin(label, len(self._untried))
        ended: futures.Future[None] = futures.Future()
        decider = threading.Thread(target=self._decide, args=(ended,), daemon=True)
        try:
            decider.start()
            while not ended.done():  # On Windows, Ctrl-C does not end a wait.
                futures.wait([ended], _POLL_SECONDS)
        except KeyboardInterrupt:  # Calls in flight are paid for: give them a moment to land.
            self._is_interrupted = True
            self._arrived.put(None)
            futures.wait([ended], _GRACE_SECONDS)
            raise
        finally:
            with self._settling:
                self._is_over = True
            self._arrived.put(None)
        decider.join()
        if not self._busy:  # Otherwise one of them is in a call that hangs.
            for thread in self._threads:
                thread.join()
        ended.result()
        if self._first_calls.look_broken and not (self.fatal or self._retries or self._may_try_new):
            self.fatal = self._first_calls.failure()
        return not (self._untried or self._retries or self.fatal)

    def _decide(self, ended: "futures.Future[None]") -> None:
        try:
            while not self._is_over and (wait := self._start_due_calls()) is not None:
                self._receive(wait)
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)
        for _ in self._threads:
            self._work.put(None)

    @property
    def _may_try_new(self) -> bool:
        is_held = self._first_calls.look_broken and self._spot_checks >= _SPOT_CHECKS
        return bool(self._untried) and not is_held

    def _start_due_calls(self) -> float | None:
        """Returns how long to wait for an answer, or None when nothing is left to wait for."""
        moments, most = [], self.pace.concurrency or 1
        while not (self.fatal or self._is_interrupted) and len(self._flying) < most:
            while self._retries and self._retries[0][1] in self._answered:
                heapq.heappop(self._retries)
            is_new = self._may_try_new
            if not (is_new or self._retries) or not self.budget.allows(len(self._flying)):
                break
            moment = max(0 if is_new else self._retries[0][0], self.next_start)
            if moment > time.monotonic():
                moments.append(moment)
                break
            self._start(*((self._next_key(), 0) if is_new else heapq.heappop(self._retries)[1:]))
        if self._flying:
            moments.append(self._deadline(next(iter(self._flying))))
        return max(0, min(moments) - time.monotonic()) if moments else None

    def _next_key(self) -> str:
        """Before all is given up, a few keys from elsewhere: the first may all be too long, say."""
        if not self._first_calls.look_broken:
            return self._untried.popleft()
        self._spot_checks += 1
        key = self._untried[-1] if self._spot_checks == 1 else random.choice(self._untried)
        self._untried.remove(key)
        return key

    def _deadline(self, attempt: _CallTry) -> float:
        start = time.monotonic() if self.stops_hung_calls else attempt.began
        return start + self.pace.timeout

    def _start(self, key: str, number: int) -> None:
        attempt = _CallTry(key, number, time.monotonic())
        if self.pace.rate:
            self.next_start = attempt.began + 1 / self.pace.rate
        self._flying[attempt] = None
        self._busy += 1
        if self.stops_hung_calls and (self.pace.concurrency or 1) == 1:
            self._make(attempt)  # Waking another thread takes longer than a quick call.
            return
        if self._busy > len(self._threads):
            thread = threading.Thread(target=self._serve, daemon=True)
            thread.start()
            self._threads.append(thread)
        self._work.put(attempt)

    def _serve(self) -> None:
        while attempt := self._work.get():
            self._make(attempt)

    def _make(self, attempt: _CallTry) -> None:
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
            attempt = None
        with self._settling:
            if self._is_over:
                return
            if attempt:
                self._land(attempt)
            else:
                self._give_up_on_hung()

    def _land(self, attempt: _CallTry) -> None:
        self._busy -= 1
        in_time = attempt in self._flying
        self._flying.pop(attempt, None)
        if not in_time and isinstance(attempt.answer, Output):
            self.budget.add_lost(-1)  # It came after its time-out, and now says what it cost.
        if attempt.answer and (in_time or isinstance(attempt.answer, Output)):
            self._settle(attempt, attempt.answer, attempt.seconds)

    def _give_up_on_hung(self) -> None:
        now = time.monotonic()
        for attempt in [each for each in self._flying if self._deadline(each) <= now]:
            del self._flying[attempt]
            self._settle(attempt, timed_out(self.pace.timeout), self.pace.timeout)

    def _settle(self, attempt: _CallTry, answer: Output | CallFailure, seconds: float) -> None:
        key = attempt.key
        output, failure = (answer, None) if isinstance(answer, Output) else (answer.paid, answer)
        if failure and failure.seconds is not None:
            seconds = failure.seconds
        call = call_of(output, seconds, self.prices)
        self._charge(output, failure, call)
        self._first_calls.add(key, failure)
        if key in self._answered:
            return
        if failure and (failure.fatal or (failure.retry_after or 0) > LONGEST_WAIT):
            self.fatal = self.fatal or failure
        elif not (failure and self._will_retry(attempt, failure)):
            self.keep(Outcome(key, output, failure, call))
            is_news = key not in self._failed
            self._failed.discard(key)
            (self._failed if failure else self._answered).add(key)
            failures = f"{len(self._failed):,} failed" if self._failed else ""
            self.progress.advance(is_news, ", ".join(filter(None, [failures, self.budget.words()])))

    def _charge(self, output: Output | None, failure: CallFailure | None, call: Call) -> None:
        broke_off = failure and (failure.code == "timeout" or (output and failure.retryable))
        if broke_off and call.cost_usd is None:
            self.budget.add_lost()
        elif output:
            self.budget.add(call.cost_usd)

    def _will_retry(self, attempt: _CallTry, failure: CallFailure) -> bool:
        now, asked = time.monotonic(), failure.retry_after or 0
        # A server that asks for a pause asks it of every call, not just of this one.
        self.next_start = max(self.next_start, now + asked)
        if not failure.retryable or attempt.number >= self.pace.retries:
            return False
        backoff = min(FIRST_BACKOFF * 2**attempt.number, _LONGEST_BACKOFF) * random.uniform(0.75, 1)
        heapq.heappush(self._retries, (now + (asked or backoff), attempt.key, attempt.number + 1))
        return True
