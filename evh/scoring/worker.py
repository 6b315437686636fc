"""The process that a scorer runs in, so that nothing it does can harm the command."""

import mmap
import os
import pickle
import signal
import sys
import threading
import time
from functools import partial
from pathlib import Path

from evh.scoring.batch import BatchScores, Failure, LoadedScorer, printable
from evh.usercode import loading

LOADING = -1


def serve(marker_file: str) -> None:
    """Answer each (scorer or None for the same, batch) on standard input, until it closes."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a scorer prints must reach neither the replies nor `--json`.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(os.getppid(),), daemon=True).start()
    with Path(marker_file).open("r+b") as file:
        mark = partial(memoryview(mmap.mmap(file.fileno(), 8)).cast("q").__setitem__, 0)
    root = Path.cwd()
    while requests.peek(1):
        source, batch = pickle.load(requests)
        mark(LOADING)
        try:
            if source is not None:
                scorer = LoadedScorer(source, root)
            answer = scorer.score(batch, mark)
        except BaseException as error:
            reason = printable(loading.describe(error))
            answer = BatchScores(failure=Failure(None, reason, loading.own_traceback(error)))
        sys.stdout.flush()
        pickle.dump(answer, replies)
        replies.flush()


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
