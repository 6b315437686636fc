"""Calling a Python adapter or a function judge. This runs in a worker."""

import inspect
import threading
import time
from contextlib import suppress
from decimal import Decimal
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evh.errors import EvhError
from evh.providers.failures import CallFailure, from_exception
from evh.providers.output import Output
from evh.running.adapters.json_protocol import with_transcript
from evh.tables.jsontext import as_json
from evh.usercode import loading
from evh.usercode.call_service import LoadFailed
from evh.usercode.code import Code

_starting_loop = threading.Lock()


class _Late(Exception):
    """An async call was cancelled at its time-out."""


class FunctionHandler:
    """Its answers hold only plain values: evh's process must not meet a class of the user's."""

    def __init__(self, code: Code, name: str, timeout: float) -> None:
        try:
            self._function = getattr(loading.load(code, Path.cwd(), sealed=False), name)
        except BaseException as error:
            raise LoadFailed(loading.describe(error), loading.own_traceback(error)) from None
        self._timeout = timeout
        self.keeps_time = inspect.iscoroutinefunction(self._function)
        if self.keeps_time:
            _event_loop()  # Not on the first call's time.

    def __call__(self, arguments: tuple[Any, ...]) -> Output | CallFailure:
        began = time.perf_counter()
        try:
            answer = self._function(*arguments)
            if hasattr(answer, "__await__"):
                answer = _awaited(answer, self._timeout)
            seconds = round(time.perf_counter() - began, 4)
            output = _through_json(answer if isinstance(answer, Output) else Output(answer))
        except _Late:
            raise TimeoutError from None
        except BaseException as error:
            failure = from_exception(error)
            failure.seconds = time.perf_counter() - began
            return failure
        return output if _is_amount(output.seconds) else replace(output, seconds=seconds)


def _awaited(pending: Any, timeout: float) -> Any:
    import asyncio

    async def in_time() -> tuple[Any, BaseException | None]:
        limit = asyncio.timeout(timeout)
        try:
            async with limit:
                return await pending, None
        except BaseException as error:  # Raised in the loop, SystemExit would stop it.
            return None, _Late() if limit.expired() else error

    with _starting_loop:
        loop = _event_loop()
    answer, error = asyncio.run_coroutine_threadsafe(in_time(), loop).result()
    if error is not None:
        raise error
    return answer


@cache
def _event_loop() -> Any:
    """One for all calls: an async client belongs to the loop that it was first used in."""
    import asyncio

    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # From a task that a call started.
                loop.run_forever()

    threading.Thread(target=run, daemon=True).start()
    return loop


def _through_json(given: Output) -> Output:
    fields = (name for name in Output.__struct_fields__ if name not in ("value", "messages"))
    output = Output(given.value, **{name: _detail(getattr(given, name)) for name in fields})
    part = "the output"
    try:
        value = as_json(output.value, part)
        part = "`messages`"
        messages = None if given.messages is None else as_json(given.messages, part)
    except (TypeError, ValueError, RecursionError, EvhError) as error:
        reason = (
            error.finding.message if isinstance(error, EvhError) else f"{part} is not JSON: {error}"
        )
        kept = replace(
            output,
            value=None if isinstance(error, RecursionError) else ascii(output.value)[:100_000],
        )
        raise CallFailure("bad_output", reason, paid=kept) from None
    output = replace(output, value=value)
    return output if messages is None else with_transcript(output, messages)


def _detail(value: Any) -> Any:
    """A field beside the value, such as a count of tokens. One that is not JSON is unknown."""
    if value is None:
        return None
    if isinstance(value, Real | Decimal) and not isinstance(value, int):
        return float(value)
    with suppress(TypeError, ValueError, RecursionError, EvhError):
        return as_json(value, "a detail")
    return None


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and value >= 0
