"""Calls that a worker makes for evh: of a Python adapter, a function judge or a command."""

from collections.abc import Callable
from typing import Any

from evh import findings
from evh.errors import EvhError
from evh.providers.failures import CallFailure, timed_out
from evh.providers.output import Output
from evh.usercode.call_pool import CallPool, CallTimedOut, WorkerDied
from evh.usercode.call_service import Load, LoadFailed
from evh.usercode.code import Code


def function_load(code: Code, signature: str, timeout: float) -> Load:
    name = signature.partition("(")[0]
    return Load("evh.running.function_handler:FunctionHandler", (code, name, timeout))


def load_function(pool: CallPool, code: Code, signature: str, timeout: float) -> None:
    try:
        pool.load(function_load(code, signature, timeout))
    except LoadFailed as failure:
        reason, traceback = failure.args
        message = f"{code.entry} could not be loaded: {reason}"
        fix = f"edit {code.entry}; it needs a function {signature}"
        raise EvhError(findings.ADAPTER_FAILED, message, fix, traceback) from None


def python_function(
    pool: CallPool, code: Code, signature: str, timeout: float
) -> Callable[..., Output]:
    """The function of this signature in the code's entry. It keeps the time-out itself."""
    load_function(pool, code, signature, timeout)
    return lambda *arguments: output_of(pool.call, arguments, timeout)


def output_of(
    call: Callable[[Any, float], Output | CallFailure], request: object, timeout: float
) -> Output:
    """The handler's Output. Whatever else happens is raised as a CallFailure."""
    try:
        answer = call(request, timeout)
    except CallTimedOut:
        answer = timed_out(timeout)
        answer.seconds = timeout
    except WorkerDied as death:
        answer = CallFailure("adapter_error", str(death), seconds=death.seconds)
    except LoadFailed as failure:
        answer = CallFailure(
            "adapter_error", f"it could not be loaded: {failure.args[0]}", fatal=True
        )
    except EvhError as error:
        answer = CallFailure("adapter_error", error.finding.message, fatal=True)
    if isinstance(answer, CallFailure):
        raise answer
    return answer
