"""Starting a worker's process: forked from a warm server on Linux, and spawned elsewhere.

A server serves the process that started it until `close_launchers`.
"""

import atexit
import os
import select
import site
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from evh.usercode.channel import Channel
from evh.usercode.fork_server import REQUEST_BYTES
from evh.usercode.process_tree import end_group, end_tree
from evh.usercode.tether import Tether

# macOS has fork, but its system libraries are not safe to use after one.
CAN_FORK = sys.platform == "linux"

# Python and the C library read these only as a process starts, so a fork cannot take them on.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "DYLD_", "MALLOC_", "GLIBC_", "TZ", "HOME")
_MOST_LAUNCHERS = 2
_PROGRAM = (
    "import sys; _, home, module, preload = sys.argv; del sys.argv[1:]; "
    "sys.path.insert(0, home); import evh; sys.path.append(sys.path.pop(0)); "
    "__import__(module, fromlist=['main']).main(preload)"
)


class Process(Protocol):
    channel: Channel

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended by then."""

    def kill(self) -> int | None:
        """End it and all that it started. Returns its exit status, where that is known."""


def launch(root: Path, module: str, environment: Mapping[str, str]) -> Process:
    """A process that waits in `worker_main.main` and has imported `module`."""
    with _lock:
        return _launcher(root, module, environment).launch(module)


def warm_up(root: Path, module: str, environment: Mapping[str, str]) -> None:
    """Let Python start and import `module` in the background, ahead of the first `launch`."""
    with _lock:
        _launcher(root, module, environment)


def _python(module: str, preload: str, environment: Mapping[str, str], **streams: Any) -> Any:
    home = Path(__file__).resolve().parents[2]
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, home, f"evh.usercode.{module}", preload],
        cwd=home.anchor,
        env=environment,
        # Ctrl-C goes to evh alone, which gives calls in flight a moment to land.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **streams,
    )


class _Spawned:
    def __init__(self, module: str, environment: Mapping[str, str]) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = _python("worker_main", module, environment, **pipes)
        self._tether = Tether(self._process.pid)
        self.channel = Channel(self._process.stdout, self._process.stdin)

    def wait(self, seconds: float | None = None) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def kill(self) -> int | None:
        if self._process.poll() is None:
            end_tree(self._process.pid)
        elif sys.platform != "win32":
            end_group(self._process.pid)
        self._tether.close()
        status: int = self._process.wait()
        return status


class _Spawner:
    """The first process starts ahead of need, as a server would."""

    def __init__(self, module: str, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._spare: _Spawned | None = _Spawned(module, environment)

    @property
    def is_ready(self) -> bool:
        return self._spare is not None and not self._spare.wait(0)

    def launch(self, module: str) -> Process:
        spare, self._spare = self._spare, None
        return spare or _Spawned(module, self._environment)

    def close(self) -> None:
        if self._spare:
            self._spare.kill()
            self._spare.channel.close()


class _Forked:
    def __init__(self, channel: Channel, lifeline: socket.socket) -> None:
        self.channel = channel
        self._lifeline = lifeline

    def wait(self, seconds: float | None = None) -> bool:
        poll = select.poll()
        with suppress(ValueError):  # Another thread has killed it.
            poll.register(self._lifeline, select.POLLIN)
            return bool(poll.poll(None if seconds is None else seconds * 1000))
        return True

    def kill(self) -> int | None:
        with self._lifeline, suppress(OSError, ValueError):
            self._lifeline.shutdown(socket.SHUT_WR)
            return int(self._lifeline.recv(16))
        return None


class _ForkServer:
    def __init__(self, module: str, environment: Mapping[str, str]) -> None:
        self._requests, theirs = socket.socketpair()
        with theirs:
            # It must not hold open a pipe that evh's own caller reads to its end.
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            self._process = _python("fork_server", module, environment, stdin=theirs, **quiet)

    @property
    def is_ready(self) -> bool:
        return self._process.poll() is None

    def launch(self, module: str) -> Process:
        (their_input, requests), (replies, their_output) = os.pipe(), os.pipe()
        lifeline, theirs = socket.socketpair()
        lifeline.settimeout(None)
        descriptors = [their_input, their_output, 2, theirs.fileno()]
        # If the server has just died, the worker reads as one that died at once.
        with theirs, suppress(ConnectionError):
            socket.send_fds(self._requests, [module.encode().ljust(REQUEST_BYTES)], descriptors)
        os.close(their_input)
        os.close(their_output)
        return _Forked(Channel(os.fdopen(replies, "rb"), os.fdopen(requests, "wb")), lifeline)

    def close(self) -> None:
        """Its workers go on: each has its own keeper."""
        self._requests.close()
        self._process.kill()
        self._process.wait()


_lock = threading.Lock()
_launchers: dict[object, _ForkServer | _Spawner] = {}


def _launcher(root: Path, module: str, environment: Mapping[str, str]) -> _ForkServer | _Spawner:
    """The one that started as a new process would start now. The least recently used gives way."""
    environment = {"PYTHONHASHSEED": "0", **environment}
    if search := environment.get("PYTHONPATH"):
        folders = (str(root / folder) for folder in search.split(os.pathsep))
        environment["PYTHONPATH"] = os.pathsep.join(folders)
    settings = {each for each in environment.items() if each[0].startswith(_READ_AT_START)}
    # A spawned process takes its standard error as it starts; a forked one is sent it.
    stderr = None if CAN_FORK else os.fstat(2)[:3]
    key = (sys.executable, frozenset(settings), stderr, _last_install())
    launcher = _launchers.pop(key, None)
    if launcher and not launcher.is_ready:
        launcher.close()
        launcher = None
    _launchers[key] = launcher or (_ForkServer if CAN_FORK else _Spawner)(module, environment)
    if len(_launchers) > _MOST_LAUNCHERS:
        _launchers.pop(next(iter(_launchers))).close()
    return _launchers[key]


def _last_install() -> float:
    """A package installed since a server started may have brought a `.pth` file."""
    folders = filter(Path.is_dir, map(Path, site.getsitepackages()))
    return max((folder.stat().st_mtime for folder in folders), default=0)


@atexit.register
def close_launchers() -> None:
    """Workers that are at work go on, and the next `launch` starts a new server."""
    with _lock:
        while _launchers:
            _launchers.popitem()[1].close()


def _forget_launchers() -> None:
    """A fork of evh's process starts its own, and must not end its parent's."""
    global _lock
    _lock = threading.Lock()
    _launchers.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_launchers)
