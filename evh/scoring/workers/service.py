"""A scoring worker's own side: it loads a scorer and scores the batches that it is sent."""

import mmap
import os
import sys
from functools import partial
from pathlib import Path

from evh.scoring.batch import BatchScores, Failure, LoadedScorer, printable
from evh.usercode import loading
from evh.usercode.channel import Channel
from evh.usercode.file_use import FileWatch
from evh.usercode.process_tree import may_have_children

LOADING = -1


def serve(channel: Channel) -> None:
    """Answer each (scorer or None for the same, batch) with (scores, files used).

    The first message names a file, in which the worker keeps the position of the item that it is
    on. That outlasts a crash, and costs no message for each item.
    """
    with Path(channel.receive()).open("r+b") as file:
        mark = partial(memoryview(mmap.mmap(file.fileno(), 8)).cast("q").__setitem__, 0)
    root = Path.cwd()
    watch = FileWatch(root, {})
    while request := channel.receive():
        source, batch = request
        mark(LOADING)
        try:
            if source is not None:
                watch.start_over()
                scorer = LoadedScorer(source, root)
            answer = scorer.score(batch, mark)
        except BaseException as error:
            reason = printable(loading.describe(error))
            answer = BatchScores(failure=Failure(None, reason, loading.own_traceback(error)))
        sys.stdout.flush()
        channel.send((answer, watch.news()))
    if not may_have_children():
        os._exit(0)  # Unloading a large library takes time that nobody should wait for.
