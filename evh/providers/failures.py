"""Why a call failed, and whether another try could help.

A status alone does not say: a 429 may be an empty account, a 400 a wrong key, and a 403 one
moderated input. So the error in the body is read first.
"""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evh.providers.output import Output

# Each is sought in an error's codes and message, and not in any input that it quotes beside them.
_MODERATED = re.compile(
    r"content_filter|content_policy_violation|ResponsibleAIPolicyViolation|moderation_blocked"
    r"|requires moderation|was flagged|violates usage guidelines"
)
_BAD_KEY = re.compile(
    r"API_KEY_INVALID|invalid_api_key|API key (not valid|expired)|pass a valid API key"
    r"|Incorrect API key"
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|billing_hard_limit_reached"
    r"|credit balance is too low|reached your specified (workspace )?API usage limits"
)
_NAMING_KEYS = ("code", "type", "error_type", "reason", "message")


@dataclass(eq=False)
class CallFailure(Exception):
    code: str
    reason: str
    retryable: bool = False
    fatal: bool = False
    """No other call could succeed either, as with a wrong key."""
    retry_after: float | None = None
    """How many seconds the server asked to be left alone."""
    paid: Output | None = None
    """What came back all the same, and so must be kept."""
    seconds: float | None = None
    """In place of the time that the runner measured."""

    def __reduce__(self) -> tuple[Any, ...]:
        return CallFailure, tuple(vars(self).values())


def timed_out(seconds: float) -> CallFailure:
    return CallFailure("timeout", f"no answer within {seconds:g} s", retryable=True)


def from_status(status: int, headers: Mapping[str, str], body: str) -> CallFailure:
    reason = f"HTTP {status}: {' '.join(body.split())}".removesuffix(": ")
    error = _error_in(body)
    said = " ".join(str(value) for key in _NAMING_KEYS for value in _values(error, key))
    wait = _retry_after(headers, error)
    if status in (400, 403) and (_MODERATED.search(said) or any(_values(error, "flagged_input"))):
        return CallFailure("filtered", reason)
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        return CallFailure("unauthorized", reason, fatal=True)
    # OpenRouter's 402 may mean only that calls in flight have reserved the credit.
    if status == 402 and (wait is not None or "in_flight_budget" in said):
        return CallFailure("rate_limited", reason, retryable=True, retry_after=wait)
    if status == 402 or _NO_CREDIT.search(said):
        return CallFailure("out_of_credit", reason, fatal=True)
    # Gemini asks for a wait of seconds even when the quota that is used up is the day's.
    if status == 429 and any("PerDay" in str(quota) for quota in _values(error, "quotaId")):
        return CallFailure("rate_limited", reason, fatal=True)
    if status in (408, 409, 429) or (status >= 500 and status != 501):
        code = "rate_limited" if status == 429 else "server_error"
        return CallFailure(code, reason, retryable=True, retry_after=wait)
    return CallFailure("rejected", reason)


def from_error_object(error: Any, headers: Mapping[str, str]) -> CallFailure:
    """An error inside a 200. Its `code` is the status that the gateway could no longer send."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    body = json.dumps({"error": error}, ensure_ascii=False)
    if re.fullmatch(r"[45]\d\d", code):
        return from_status(int(code), headers, body)
    named = from_status(400, headers, body)  # It may name a bad key, no credit or moderation.
    failure = from_status(502, headers, body) if named.code == "rejected" else named
    failure.reason = f"the reply holds an error: {body}"
    return failure


def from_exception(error: BaseException) -> CallFailure:
    """Providers' SDKs share no base class, but agree on `status_code` and on their names."""
    if isinstance(error, CallFailure):
        return error
    said = type(error).__name__
    with suppress(Exception):  # Its `__str__` is the user's code too.
        said = f"{said}: {error}".removesuffix(": ")
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    if isinstance(status, int) and status >= 400:
        body = said
        with suppress(AttributeError, RuntimeError):  # No response, or a stream that is unread.
            body = str(response.text or said)  # type: ignore[union-attr]
        failure = from_status(status, getattr(response, "headers", None) or {}, body)
        failure.reason = f"HTTP {status}: {said}"
        return failure
    family = " ".join(kind.__name__ for kind in type(error).__mro__)
    if "Timeout" in family:
        return CallFailure("timeout", said, retryable=True)
    if "Connect" in family:
        return CallFailure("connection_error", said, retryable=True)
    return CallFailure("adapter_error", said)


def _error_in(body: str) -> Any:
    """Its JSON. An error that is only text becomes its `message`."""
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        error = body
    error = error.get("error", error) if isinstance(error, dict) else error
    return {"message": error} if isinstance(error, str) else error


def _values(error: Any, key: str) -> Iterator[Any]:
    """All that stands under this key at any depth, since each provider nests it differently."""
    waiting = [error]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            yield from [part[key]] if key in part else ()
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part


def _retry_after(headers: Mapping[str, str], error: Any) -> float | None:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError):
        return max(0, float(headers.get("retry-after-ms") or "") / 1000)
    given = headers.get("retry-after") or str(next(_values(error, "retryDelay"), ""))
    with suppress(ValueError):
        return max(0, float(given.removesuffix("s")))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(given).timestamp() - time.time())
    return None
