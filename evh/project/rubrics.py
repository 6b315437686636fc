"""Rubric files: weighted criteria, and what a total and a missing criterion mean."""

import math
from typing import Annotated, Any, Literal

from msgspec import Meta

from evh import findings
from evh.errors import EvhError
from evh.phrases import hint
from evh.project.builtins import GRADERS
from evh.project.config import Section, convert, parse_toml
from evh.records.rows import USAGE_MEASURES

SUFFIXES = (".yaml", ".yml", ".toml")
TOTAL, PASSED = "weighted_score", "passed"
Share = Annotated[float, Meta(ge=0, le=1)]


class Criterion(Section, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1)]
    grader: str
    """A built-in's name, `judge` for the description in your own words, or `file.py:function`."""
    weight: Annotated[float, Meta(ge=0)] = 1
    description: str | None = None
    options: dict[str, Any] = {}
    """Keyword arguments for the grader."""
    range: tuple[float, float] = (0, 1)
    levels: dict[str, str] = {}
    """What values in the range mean. A judge is shown them."""
    hard_gate: bool | float = False
    """The least value with which an item can pass. `true` takes the pass threshold."""

    def __post_init__(self) -> None:
        low, high = self.range
        if not all(map(math.isfinite, (self.weight, high - low, self.hard_gate))):
            raise ValueError(f"criterion `{self.name}` has a number that is not finite")
        if low >= high:
            raise ValueError(f"the `range` of `{self.name}` must run from low to high")
        gates: list[str | float] = [] if isinstance(self.hard_gate, bool) else [self.hard_gate]
        if not all(low <= _number(value) <= high for value in gates + list(self.levels)):
            raise ValueError(
                f"the levels and gate of `{self.name}` must be from {low:g} to {high:g}"
            )
        if self.builtin == "criterion" and not (self.description or self.levels or self.options):
            raise ValueError(f"the judge needs a `description` of `{self.name}`")

    @property
    def builtin(self) -> str | None:
        if self.function:
            return None
        name = self.grader.removeprefix("builtin:").removeprefix("judge:")
        return "criterion" if name == "judge" else name

    @property
    def function(self) -> tuple[str, str] | None:
        """A Python grader's file and function."""
        file, _, name = self.grader.partition(":")
        return (file, name or "score") if file.endswith(".py") else None


class Thresholds(Section, frozen=True, kw_only=True, rename={"passing": "pass"}):
    passing: Share = 0.7
    warning: Share | None = None
    """A total between this and `pass`, on whichever side it lies, has the grade `warning`."""
    excellent: Share | None = None

    def __post_init__(self) -> None:
        if self.excellent is not None and self.excellent < max(self.passing, self.warning or 0):
            raise ValueError("`excellent` must be the highest threshold")


class Rubric(Section, frozen=True, kw_only=True):
    name: str | None = None
    description: str | None = None
    criteria: Annotated[tuple[Criterion, ...], Meta(min_length=1)]
    thresholds: Thresholds = Thresholds()
    missing: Literal["unavailable", "zero", "renormalize"] = "unavailable"
    metadata: dict[str, Any] = {}

    def __post_init__(self) -> None:
        names = [TOTAL, PASSED, *USAGE_MEASURES, *(each.name for each in self.criteria)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"`{twice[0]}` names two measures; rename the criterion")
        if not 0 < sum(each.weight for each in self.criteria) < math.inf:
            raise ValueError("some criterion needs a weight above 0, and their sum must be finite")


def read_rubric(data: bytes, path: str) -> Rubric:
    if path.endswith(".toml"):
        written = parse_toml(data, path)
    else:
        from evh.project.yaml_text import parse_yaml

        written = parse_yaml(data, path)
    rubric = convert(written, Rubric, path)
    for each in rubric.criteria:
        if each.builtin is not None and each.builtin not in GRADERS:
            message = f"{path}: criterion `{each.name}` has the unknown grader {each.grader!r}"
            raise EvhError(
                findings.UNKNOWN_GRADER, message, hint(each.builtin, ["judge", *GRADERS])
            )
    return rubric


def _number(given: str | float) -> float:
    try:
        return float(given)
    except ValueError:
        raise ValueError(f"the level `{given}` is not a number") from None
