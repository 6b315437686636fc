"""A process that has imported evh's side of a worker once, and forks workers on request.

It never runs users' code and starts no thread, so every fork is clean. Between it and each worker
stands a keeper: a small process that reports how the worker ended, and that kills the worker's
process tree when evh asks or dies, even while the worker holds the interpreter's lock.
"""

import gc
import importlib
import os
import signal
import socket
import threading
from contextlib import suppress

from evh.usercode import worker_main
from evh.usercode.process_tree import end_group, end_tree

REQUEST_BYTES = 256
"""A request is a module to import, padded to this length. One for a worker has descriptors too."""


def main(preload: str) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nobody waits for a keeper.
    with socket.socket(fileno=os.dup(0)) as requests:
        descriptors = _serve(requests, preload)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    *streams, lifeline = descriptors
    if worker := os.fork():
        for descriptor in (0, *streams):
            os.close(descriptor)
        _keep(worker, socket.socket(fileno=lifeline))
    os.setsid()
    for standard, descriptor in enumerate(streams):
        os.dup2(descriptor, standard)
    for descriptor in descriptors:
        os.close(descriptor)
    worker_main.main()


def _serve(requests: socket.socket, preload: str) -> list[int]:
    """Returns only in a forked child, with its three standard streams and its lifeline."""
    _import(preload)
    while True:
        module, descriptors, _, _ = socket.recv_fds(requests, REQUEST_BYTES, 4)
        if not module:
            os._exit(0)
        _import(module.decode().strip())
        if not os.fork():
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)


def _import(module: str) -> None:
    with suppress(Exception):  # The worker meets the same error, and has somewhere to print it.
        importlib.import_module(module)
    gc.freeze()  # A collection in a worker would otherwise copy every page that it shares.


def _keep(worker: int, lifeline: socket.socket) -> None:
    """Send the worker's exit status once it and its group have gone."""
    ending = threading.Lock()

    def end_when_cut() -> None:
        with suppress(OSError):
            lifeline.recv(1)
        with ending:
            end_tree(worker)
            os.kill(worker, signal.SIGKILL)  # It may not have its own group yet.

    threading.Thread(target=end_when_cut, daemon=True).start()
    # Left unreaped, the worker keeps its id from being given to another process.
    os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
    ending.acquire()
    end_group(worker)
    with suppress(OSError):
        lifeline.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))
    os._exit(0)
