"""Suite files: goal files that are made of other goals, and have no records of their own."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.project.config import Section, convert, parse_toml
from evh.project.goals import NAME_RULE, GoalFile
from evh.records.ids import Name, is_name

_LEAST_WEIGHT = 1e-9


class Part(Section, frozen=True, kw_only=True):
    goal: Name
    weight: float = 1.0
    scale: tuple[float, float] | None = None
    """The lowest and the highest score that the goal can give. They count as 0 and 1."""

    def __post_init__(self) -> None:
        if not _LEAST_WEIGHT <= self.weight <= 1 / _LEAST_WEIGHT:
            raise ValueError(
                f"`weight` must be from {_LEAST_WEIGHT:g} to {1 / _LEAST_WEIGHT:g}; to leave "
                f"{self.goal} out, delete its [[part]]"
            )
        if self.scale and not 0 < self.scale[1] - self.scale[0] < math.inf:
            raise ValueError("`scale` is the lowest score and then the highest, such as [1, 10]")


class SuiteFile(Section, frozen=True, kw_only=True):
    question: str | None = None
    part: Annotated[tuple[Part, ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        goal, times = Counter(part.goal for part in self.part).most_common(1)[0]
        if times > 1:
            raise ValueError(f"{goal} is a part {times} times: name it once, with a `weight`")


class Suite(SuiteFile, frozen=True, kw_only=True):
    name: str
    path: str

    @property
    def goal_names(self) -> list[str]:
        return [part.goal for part in self.part]

    def with_parts_named(self, today: Callable[[str], str]) -> "Suite":
        """It stays as it is where two parts would become one."""
        parts = tuple(replace(part, goal=today(part.goal)) for part in self.part)
        return replace(self, part=parts) if len({p.goal for p in parts}) == len(parts) else self


def read_suite(name: str, path: str, data: bytes) -> Suite:
    if not is_name(name):
        raise EvhError(findings.BAD_NAME, f"{path} cannot name a suite", f"rename it: {NAME_RULE}")
    table = parse_toml(data, path)
    of_goals = set(GoalFile.__struct_fields__).difference(SuiteFile.__struct_fields__)
    if stray := next((key for key in table if key in of_goals), None):
        message = f"{path} has [[part]], so it is a suite, and a suite has no `{stray}` of its own"
        raise EvhError(findings.BAD_SUITE, message, f"set `{stray}` in the file of each part")
    written = convert(table, SuiteFile, path)
    return Suite(name=name, path=path, question=written.question, part=written.part)
