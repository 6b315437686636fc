"""Times whole processes, taking turns so that a busy moment slows every side alike."""

import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

EVH = [str(Path(sys.executable).with_name("evh"))]


def run(line, folder):
    done = subprocess.run(list(map(str, line)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{line} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def side_by_side(folder, lines, rounds=5, before=lambda: None, warm=True):
    """The median seconds of each named command, after one round that warms the caches."""
    seconds = {name: [] for name in lines}
    for _ in range(warm + rounds):
        for name, line in lines.items():
            before()
            began = time.perf_counter()
            run(line, folder)
            seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(taken[-rounds:]) for name, taken in seconds.items()}


def peak_megabytes(line, folder):
    """The most memory that a process and its children held together. Linux only."""
    process = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(OSError):
            peak = max(peak, _resident_kilobytes(process.pid))
        time.sleep(0.02)
    return peak * 1024 / 1e6


def _resident_kilobytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    own = int(status.partition("VmRSS:")[2].partition("kB")[0] or 0)
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return own + sum(_resident_kilobytes(c) for each in lists for c in each.read_text().split())
