"""A Python function as an adapter, in this process or on a Dask cluster."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.providers.failures import CallFailure, from_exception
from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.running.adapters import Adapter
from evh.scoring.workers.cluster import unpacked
from evh.tables import check_nesting, check_size, parse_json
from evh.usercode import loading
from evh.usercode.code import Code

_loading = threading.Lock()
_on_this_worker: dict[str, Any] = {}


def python_adapter(code: Code, root: Path, config: dict[str, Any], timeout: float) -> Adapter:
    run = python_function(code, root, "run(item, config)", timeout)
    return lambda item: run(item, deepcopy(config))


def python_function(
    code: Code, root: Path, signature: str, timeout: float
) -> Callable[..., Output]:
    try:
        function = getattr(loading.load(code, root, sealed=False), signature.partition("(")[0])
    except (Exception, SystemExit) as error:
        message = f"{code.entry} could not be loaded: {loading.describe(error)}"
        fix = f"edit {code.entry}; it needs a function {signature}"
        raise EvhError(
            findings.ADAPTER_FAILED, message, fix, loading.own_traceback(error)
        ) from None

    def call(*arguments: Any) -> Output:
        try:
            answer = function(*arguments)
            if hasattr(answer, "__await__"):
                answer = _awaited(answer, timeout)
        except BaseException as error:
            raise from_exception(error) from None
        return _through_json(answer if isinstance(answer, Output) else Output(answer))

    return call


def cluster_adapter(client: Any, code: Code, config: dict[str, Any], timeout: float) -> Adapter:
    def call(item: InputRow) -> Output:
        answer = client.submit(_call_on_worker, code, config, timeout, item, pure=False).result()
        if isinstance(answer, CallFailure):
            raise answer
        output: Output = answer
        return output

    return call


@contextmanager
def surroundings(root: Path) -> Iterator[None]:
    """Adapters run in the project's root, and what they print goes to standard error."""
    sys.stdout.flush()
    standard_output = os.dup(1)
    os.dup2(2, 1)
    try:
        with chdir(root), redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(standard_output, 1)
        os.close(standard_output)


def _call_on_worker(
    code: Code, config: dict[str, Any], timeout: float, item: InputRow
) -> Output | CallFailure:
    try:
        with _loading:
            if _on_this_worker.get("arm") != (code, config):
                folder = unpacked(code)
                adapter = python_adapter(code, Path(folder.name).resolve(), config, timeout)
                _on_this_worker.update(arm=(code, config), folder=folder, adapter=adapter)
            loaded: Adapter = _on_this_worker["adapter"]
        return loaded(item)
    except EvhError as error:
        return CallFailure("adapter_error", error.finding.message, fatal=True)
    except CallFailure as failure:
        return failure


def _awaited(pending: Any, timeout: float) -> Any:
    import asyncio

    with _loading:
        loop = _event_loop()
    return asyncio.run_coroutine_threadsafe(asyncio.wait_for(pending, timeout), loop).result()


@cache
def _event_loop() -> Any:
    """One for all calls: an async client belongs to the loop that it was first used in."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _through_json(output: Output) -> Output:
    try:
        text = json.dumps(output.value, default=_plain).encode()
        check_size(len(text), "the output")
        value = parse_json(text, "the output")
        check_nesting(value, "the output")
    except (TypeError, ValueError, RecursionError, EvhError) as error:
        reason = (
            error.finding.message
            if isinstance(error, EvhError)
            else f"the output is not JSON: {error}"
        )
        kept = replace(
            output,
            value=None if isinstance(error, RecursionError) else ascii(output.value)[:100_000],
        )
        raise CallFailure("bad_output", reason, paid=kept) from None
    return replace(output, value=value)


def _plain(value: Any) -> Any:
    """Pydantic models, NumPy values, dataclasses and the like, as JSON values."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return value.tolist() if hasattr(value, "tolist") else msgspec.to_builtins(value)
