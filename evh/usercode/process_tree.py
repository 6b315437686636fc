"""Ending a process together with all that it started."""

import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process


def end_tree(pid: int) -> None:
    """Kill a process that leads its own session, and its descendants in any session.

    Parents go first. One that saw its child die would go on, and might answer as if in time.
    """
    descendants = _descendants(pid)
    if pid != os.getpid():
        end_group(pid)
    _end_each(descendants)
    if pid == os.getpid():
        end_group(pid)


def end_descendants(pid: int) -> None:
    _end_each(_descendants(pid))


def _descendants(pid: int) -> "list[Process]":
    """Each comes after its parent."""
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def _end_each(processes: "list[Process]") -> None:
    import psutil

    for process in processes:
        end_group(process.pid)  # A group also holds those whose parent has gone.
        with suppress(psutil.Error):
            process.kill()


def end_group(leader: int) -> None:
    """Kill the process group that `leader` leads, if there is one."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def may_have_children() -> bool:
    """A quick test that spares most workers the search for descendants."""
    if sys.platform != "linux":
        return True
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
