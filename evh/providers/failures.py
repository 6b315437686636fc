"""Why a call failed, and whether another try could help."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evh.providers.output import Output


@dataclass(eq=False)
class CallFailure(Exception):
    code: str
    reason: str
    retryable: bool = False
    fatal: bool = False
    """No other call could succeed either, as with a wrong key."""
    retry_after: float | None = None
    paid: Output | None = None
    """What came back all the same, and so must be kept."""

    def __reduce__(self) -> tuple[Any, ...]:
        return CallFailure, tuple(vars(self).values())


def from_status(status: int, headers: Mapping[str, str], body: str) -> CallFailure:
    reason = f"HTTP {status}: {body.strip()}".removesuffix(": ")
    if status in (401, 403):
        return CallFailure("unauthorized", reason, fatal=True)
    if status == 402 or "insufficient_quota" in body:  # OpenAI sends an empty account as a 429.
        return CallFailure("out_of_credit", reason, fatal=True)
    if status in (408, 409, 429) or (status >= 500 and status != 501):
        code = "rate_limited" if status == 429 else "server_error"
        return CallFailure(code, reason, retryable=True, retry_after=_retry_after(headers))
    return CallFailure("rejected", reason)


def from_exception(error: BaseException) -> CallFailure:
    """Providers' SDKs share no base class, but agree on `status_code` and on their names."""
    if isinstance(error, CallFailure):
        return error
    said = f"{type(error).__name__}: {error}".removesuffix(": ")
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    if isinstance(status, int) and status >= 400:
        return from_status(status, getattr(response, "headers", None) or {}, said)
    family = " ".join(kind.__name__ for kind in type(error).__mro__)
    if "Timeout" in family:
        return CallFailure("timeout", said, retryable=True)
    if "Connect" in family:
        return CallFailure("connection_error", said, retryable=True)
    return CallFailure("adapter_error", said)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError):
        return max(0, float(headers.get("retry-after-ms") or "") / 1000)
    given = headers.get("retry-after") or ""
    with suppress(ValueError):
        return max(0, float(given))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(given).timestamp() - time.time())
    return None
