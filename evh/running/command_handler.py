"""Running a command arm's program once for each item. This runs in a worker."""

import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from msgspec.structs import replace

from evh.providers.failures import CallFailure, timed_out
from evh.providers.output import Output
from evh.running.adapters.json_protocol import read_answer
from evh.tables import MAX_ITEM_BYTES
from evh.usercode.process_tree import end_tree

_ERROR_BYTES_KEPT = 2000
_ERROR_LINES_KEPT = 5


class CommandHandler:
    keeps_time = True

    def __init__(self, command: Sequence[str], timeout: float, has_messages: bool) -> None:
        self._command = command
        self._timeout = timeout
        self._has_messages = has_messages

    def __call__(self, request: bytes) -> Output | CallFailure:
        began = time.perf_counter()
        try:
            output = read_answer(self._run(request), self._has_messages)
        except CallFailure as failure:
            failure.seconds = time.perf_counter() - began
            return failure
        if output.seconds is None:
            return replace(output, seconds=round(time.perf_counter() - began, 4))
        return output

    def _run(self, request: bytes) -> bytes:
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except (OSError, ValueError) as error:
            reason = f"the command could not be started: {getattr(error, 'strerror', error)}"
            raise CallFailure("adapter_error", reason, fatal=True) from None
        return _Running(process, request).answer(self._timeout)


class _Running:
    """Unlike `Popen.communicate`, it holds a bounded amount however much the program writes."""

    def __init__(self, process: "subprocess.Popen[bytes]", request: bytes) -> None:
        self._process = process
        self._out = self._errors = b""
        self._threads = [
            threading.Thread(target=work, args=arguments, daemon=True)
            for work, *arguments in (
                (self._write, process.stdin, request),
                (self._read_errors, process.stderr),
                (self._read_answer, process.stdout),
            )
        ]
        for thread in self._threads:
            thread.start()

    def answer(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        for thread in self._threads:
            thread.join(deadline - time.monotonic())
        if not any(thread.is_alive() for thread in self._threads):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(deadline - time.monotonic())
        if self._process.returncode is None:
            end_tree(self._process.pid)
            self._process.wait()
            raise timed_out(timeout)
        if self._process.returncode and len(self._out) <= MAX_ITEM_BYTES:
            said = self._errors.decode(errors="replace").strip().splitlines()[-_ERROR_LINES_KEPT:]
            reason = f"exit status {self._process.returncode}: {' '.join(said)}"
            raise CallFailure("adapter_error", reason)
        return self._out

    def _write(self, pipe: IO[bytes], request: bytes) -> None:
        with suppress(OSError), pipe:  # The program need not read it.
            pipe.write(request)

    def _read_errors(self, pipe: IO[bytes]) -> None:
        is_cut = False
        with pipe:
            while chunk := pipe.read(1 << 16):
                is_cut |= len(self._errors) + len(chunk) > _ERROR_BYTES_KEPT
                self._errors = (self._errors + chunk)[-_ERROR_BYTES_KEPT:]
        if is_cut:  # The rest of a secret that was cut in two would pass the redactor.
            self._errors = b" ".join([b"...", *self._errors.split(maxsplit=1)[1:]])

    def _read_answer(self, pipe: IO[bytes]) -> None:
        with pipe:
            self._out = pipe.read(MAX_ITEM_BYTES + 1)
            if len(self._out) > MAX_ITEM_BYTES:
                end_tree(self._process.pid)
