"""Maps values to positions. Those are percentages, so a chart stretches and its text does not."""

import math
from collections.abc import Iterable
from typing import NamedTuple

_PADDING = 0.04
_LOG_FROM_RATIO = 10


class Tick(NamedTuple):
    at: float
    label: str


class Scale:
    """One direction of a chart, fitted to these values."""

    def __init__(
        self, values: Iterable[float | None], *, upward: bool = False, may_be_log: bool = False
    ) -> None:
        known = [value for value in values if value is not None] or [0, 1]
        low, high = min(known), max(known)
        self.is_log = may_be_log and low > 0 and high / low >= _LOG_FROM_RATIO
        self._upward = upward
        low, high = self._straight(low), self._straight(high)
        is_point = math.isclose(low, high, abs_tol=1e-12)
        room = max(abs(low) / 10, 1e-3) if is_point else high * _PADDING - low * _PADDING
        self._low, self._high = low - room, high + room

    def at(self, value: float) -> float:
        share = (self._straight(value) - self._low) / (self._high - self._low)
        return round(100 * (1 - share if self._upward else share), 2)

    @property
    def ticks(self) -> list[Tick]:
        rough = (self._high - self._low) / 6
        if not math.isfinite(rough):
            return []
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
        step = max(step, 1) if self.is_log else step
        steps = range(math.ceil(self._low / step), math.floor(self._high / step) + 1)
        values = [10.0 ** (n * step) if self.is_log else n * step for n in steps]
        if self.is_log and len(values) < 3:  # Too few powers of ten to read a value from.
            powers = range(math.floor(self._low), math.ceil(self._high))
            between = (times * 10.0**power for power in powers for times in (1, 3))
            values = [value for value in between if self._low <= math.log10(value) <= self._high]
        return [Tick(self.at(value), f"{value:,.10g}") for value in values]

    def _straight(self, value: float) -> float:
        return math.log10(value) if self.is_log else value


def shortened(name: str, most: int) -> str:
    """Long names of arms tend to differ at both ends."""
    head = most // 2
    return name if len(name) <= most else f"{name[:head]}\u2026{name[head + 1 - most :]}"
