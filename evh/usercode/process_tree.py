"""Ending a process together with all that it started."""

import os
import signal
import sys
from contextlib import suppress


def end_tree(pid: int) -> None:
    """Kill a process that leads its own session, and its descendants in any session."""
    end_descendants(pid)
    end_group(pid)


def end_descendants(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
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
