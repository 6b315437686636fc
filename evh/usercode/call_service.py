"""The worker's side of a `CallPool`: it loads a handler, and calls it on threads."""

import os
import pkgutil
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from evh.usercode.channel import Channel, ChannelClosed
from evh.usercode.file_use import FileWatch
from evh.usercode.process_tree import may_have_children


class Load(NamedTuple):
    """Make the handler `factory(*arguments)`. It answers with values, and never raises."""

    factory: str
    """As "module:name"."""
    arguments: tuple[Any, ...]


class Loaded(NamedTuple):
    keeps_time: bool
    """Whether the handler can end a call that is late. It then raises TimeoutError, or answers."""


class LoadFailed(Exception):
    """A handler's factory raises this, with a reason and a traceback."""


class Cancelled(NamedTuple):
    """The handler ended a late call itself."""

    may_have_children: bool


def serve(channel: Channel) -> None:
    """Answer each (number, request) with (number, answer, files used), in any order."""
    search_path, loaded_before, terminal = channel.receive()
    if terminal:
        _read_from(terminal)
    sys.path[:] = dict.fromkeys([*search_path, *sys.path])
    watch = FileWatch(Path.cwd(), loaded_before)
    replying = threading.Lock()

    def reply(number: int, answer: object) -> None:
        # Under one lock, so that no answer overtakes the news of a file that it rests on.
        with replying, suppress(ChannelClosed):
            channel.send((number, answer, watch.news()))

    threads = _Threads(reply)
    handler: Any = None
    while message := channel.receive():
        number, request = message
        if not isinstance(request, Load):
            threads.start(number, handler, request)
            continue
        watch.start_over()
        try:  # On the main thread, where an import may set signal handlers.
            handler = pkgutil.resolve_name(request.factory)(*request.arguments)
            reply(number, Loaded(handler.keeps_time))
        except LoadFailed as failure:
            reply(number, failure)


def _read_from(terminal: str) -> None:
    """For `input()` and `breakpoint()`. Ctrl-C still goes to evh alone."""
    with suppress(OSError):
        descriptor = os.open(terminal, os.O_RDWR | getattr(os, "O_NOCTTY", 0))
        os.dup2(descriptor, 0)
        os.close(descriptor)


class _Threads:
    """As few as the calls need, so that one call at a time means one thread throughout.

    They are daemons, unlike a ThreadPoolExecutor's: a hung call must not keep the worker alive.
    """

    def __init__(self, reply: Callable[[int, object], None]) -> None:
        self._reply = reply
        self._work: queue.SimpleQueue[tuple[int, Callable[[Any], Any], Any]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def start(self, number: int, handler: Callable[[Any], Any], request: Any) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, daemon=True).start()
        self._work.put((number, handler, request))

    def _serve(self) -> None:
        try:
            while True:
                # Held by an idle thread, the user's module would not close its files at exit.
                self._answer(*self._work.get())
        except BaseException:  # Dying reports the call at once; silence would take its time-out.
            sys.excepthook(*sys.exc_info())
            os._exit(1)

    def _answer(self, number: int, handler: Callable[[Any], Any], request: Any) -> None:
        try:
            answer = handler(request)
        except TimeoutError:
            answer = Cancelled(may_have_children())
        self._idle.release()
        self._reply(number, answer)
