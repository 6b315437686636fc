"""Measures whole processes, taking turns so that a busy moment slows every side alike."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Command(NamedTuple):
    line: list
    folder: Path
    before: Callable[[Path], None] | None = None
    """Prepares the folder for each run. It is not timed."""


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    """The most memory that the process and its children held together."""


EMPTY = Command([sys.executable, "-c", "import typer; typer.run(lambda: None)"], Path())


def run(line, folder):
    done = subprocess.run(list(map(str, line)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{line} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def side_by_side(commands, rounds=5, warm=True):
    """The median seconds of each command, by its key. One more round first warms the caches."""
    seconds = {key: [] for key in commands}
    for _ in range(warm + rounds):
        for key, (line, folder, before) in commands.items():
            if before:
                before(folder)
            began = time.perf_counter()
            run(line, folder)
            seconds[key].append(time.perf_counter() - began)
    return {key: statistics.median(taken[-rounds:]) for key, taken in seconds.items()}


def usage(command):
    line, folder, before = command
    if before:
        before(folder)
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, line)), cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{line} failed")
    return Usage(time.perf_counter() - began, peak / 1e6)


def settle():
    """The caches trust no file that is younger than this."""
    time.sleep(2)
