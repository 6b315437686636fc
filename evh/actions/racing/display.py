"""What a caller sees while a race goes on."""

from collections.abc import Sequence

from evh.findings import Finding
from evh.phrases import listed
from evh.progress import Progress

_LONGEST_NAMES = 60


class RaceProgress(Progress):
    """During a race, one bar with who is left stands in for those of its many small batches."""

    def __init__(self, shown: Progress) -> None:
        self._shown = shown
        self._names: str | None = None
        self._detail = ""

    def standings(self, left: Sequence[str], arms: int, made: int, most: int) -> None:
        """`most` calls will have been made in the end, if no further arm is dropped."""
        fitting = (listed(left, count) for count in range(min(len(left), 20), 0, -1))
        self._names = next((each for each in fitting if len(each) <= _LONGEST_NAMES), "")
        self._shown.begin(f"racing: {len(left):,} of {arms:,} arms left", most)
        self.called(made)

    def called(self, calls: int) -> None:
        self._shown.advance(calls, "; ".join(filter(None, [self._names, self._detail])))

    def end(self) -> None:
        self._names = None

    def begin(self, label: str, total: int) -> None:
        if self._names is None:
            self._shown.begin(label, total)

    def advance(self, steps: int = 1, detail: str = "") -> None:
        if self._names is None:
            self._shown.advance(steps, detail)
        else:
            self._detail = detail or self._detail
            self.called(0)

    def warn(self, note: Finding) -> None:
        self._shown.warn(note)
