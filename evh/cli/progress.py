"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evh.findings import Finding
from evh.phrases import one_line
from evh.progress import SILENT, Progress

_QUIET_SECONDS = 0.5


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield SILENT
        return
    bar = _Bar()
    try:
        yield bar
    finally:
        bar.close()


class _Bar(Progress):
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._display: Any = None
        self._task: Any = None
        self._label, self._total, self._done = "", 0, 0

    def begin(self, label: str, total: int) -> None:
        self._label, self._total, self._done = one_line(label)[:32], total, 0
        if self._display:
            self._display.reset(self._task, description=self._label, total=total, detail="")

    def advance(self, steps: int = 1, detail: str = "") -> None:
        self._done += steps
        if not self._display and time.monotonic() > self._due:
            self._show()
        if self._display:
            self._display.update(self._task, completed=self._done, detail=one_line(detail))

    def warn(self, note: Finding) -> None:
        print(one_line(f"{note.message}; {note.fix}"), file=sys.stderr)

    def waiting(self) -> None:
        print("Waiting for another evh command in this project to finish ...", file=sys.stderr)

    def close(self) -> None:
        if self._display:
            self._display.stop()

    def _show(self) -> None:
        from rich import progress
        from rich.console import Console

        self._display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=None),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._display.add_task(self._label, total=self._total, detail="")
        self._display.start()
