"""When failures stop a whole run, and the error that the command then ends with."""

import math
import time
from collections.abc import Callable

from evh import findings
from evh.errors import EvhError
from evh.providers.failures import CallFailure

LONGEST_WAIT = 300
"""In seconds. A server that asks for more stops the run."""
_SUSPICIOUS_ITEMS = 5
_ALIKE = "alike"
_NEVER_THE_ITEMS_FAULT = ("connection_error", "rate_limited")
_NEVER_THE_SET_UPS_FAULT = ("truncated", "filtered", "refused", "empty_text")
_GO_ON = "then run the same command; it goes on from here"
_ERRORS = {
    _ALIKE: (findings.CALLS_FAIL, f"fix that, {_GO_ON}"),
    "out_of_credit": (findings.OUT_OF_CREDIT, f"add credit or raise the spending limit, {_GO_ON}"),
    "rate_limited": (findings.RATE_LIMITED, f"wait until the daily quota is renewed, {_GO_ON}"),
    "redirected": (findings.REDIRECTED, "if that address is right, use it in place of the old one"),
    "rejected": (findings.REJECTED, f"fix the model's name or the address, {_GO_ON}"),
    "unauthorized": (findings.UNAUTHORIZED, f"fix the key, {_GO_ON}"),
}


class FirstCalls:
    """Tells a broken set-up from bad items: several items failed alike, and nothing else happened.

    Where the system `has_worked`, the items may be those that always fail. Then only failures
    that no item can cause count.
    """

    def __init__(self, *, has_worked: bool) -> None:
        self._has_worked = has_worked
        self._first: CallFailure | None = None
        self._failed: set[str] = set()
        self._is_cleared = False

    def add(self, key: str, failure: CallFailure | None) -> None:
        self._first = self._first or failure
        if failure and self._first and failure.code == self._first.code and self._counts(failure):
            self._failed.add(key)
        else:
            self._is_cleared = True

    @property
    def look_broken(self) -> bool:
        return not self._is_cleared and len(self._failed) >= _SUSPICIOUS_ITEMS

    def failure(self) -> CallFailure:
        assert self._first
        what = f"all {len(self._failed):,} items that were tried failed with {self._first.code}"
        return CallFailure(_ALIKE, f"{what}: {self._first.reason}", fatal=True)

    def _counts(self, failure: CallFailure) -> bool:
        if self._has_worked:
            return failure.code in _NEVER_THE_ITEMS_FAULT
        return failure.code not in _NEVER_THE_SET_UPS_FAULT


def stop_error(who: str, failure: CallFailure, redact: Callable[[str], str]) -> EvhError:
    """The error for a runner's `fatal` failure. `who` is the arm's name, or "the judge"."""
    code, fix = _ERRORS.get(failure.code, (findings.ADAPTER_ERROR, f"fix that, {_GO_ON}"))
    cause = ":" if failure.code == _ALIKE else f" by {failure.code}:"
    if failure.retry_after:
        code, fix = (
            findings.RATE_LIMITED,
            f"wait until {_time_after(failure.retry_after)}, {_GO_ON}",
        )
    return EvhError(code, redact(f"{who} was stopped{cause} {failure.reason}")[:1000], fix)


def _time_after(seconds: float) -> str:
    minutes = math.ceil(min(seconds, 1e8) / 60)  # A date further off may not be printable.
    moment = time.localtime(math.ceil(time.time() / 60 + minutes) * 60)
    return f"{time.strftime('%Y-%m-%d %H:%M %Z', moment)}, as the server asks ({minutes:,} min)"
