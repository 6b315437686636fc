"""What a worker process does from its start to its end, whether it was forked or spawned."""

import atexit
import importlib
import os
import pkgutil
import sys
import threading
import time
from contextlib import suppress

from evh.usercode.channel import Channel, ChannelClosed
from evh.usercode.process_tree import end_descendants, end_tree, may_have_children


def main(preload: str | None = None) -> None:
    """Take on the caller's folder and environment, then hand the channel to the service."""
    channel = _take_standard_streams()
    if preload:
        importlib.import_module(preload)
    if sys.platform != "win32":  # There the `Tether` ends the whole tree.
        threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    atexit.register(_end_children)  # Registered first, so it runs after the users' own handlers.
    with suppress(ChannelClosed):
        service, root, environment = channel.receive()
        os.chdir(root)
        os.environ.clear()
        os.environ.update(environment)
        importlib.invalidate_caches()
        pkgutil.resolve_name(service)(channel)
        return
    end_tree(os.getpid())


def _take_standard_streams() -> Channel:
    """What users' code prints must reach neither the channel nor `--json`."""
    requests, replies = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    sys.stdout, sys.stderr = (
        os.fdopen(descriptor, "w", 1, sys.stderr.encoding, "backslashreplace", closefd=False)
        for descriptor in (1, 2)
    )

    def let_go() -> None:  # A child that kept the pipes open would hide the worker's death.
        os.dup2(nothing, requests, inheritable=False)
        os.dup2(nothing, replies, inheritable=False)

    if sys.platform != "win32":
        os.register_at_fork(after_in_child=let_go)
    return Channel(
        os.fdopen(requests, "rb", closefd=False), os.fdopen(replies, "wb", closefd=False)
    )


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    end_tree(os.getpid())


def _end_children() -> None:
    if may_have_children():
        end_descendants(os.getpid())
