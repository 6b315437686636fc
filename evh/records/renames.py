"""The record of a rename, and other records under the names that it gives."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, TypeVar

from msgspec.structs import replace

from evh.records.base import Record
from evh.records.ids import Name, digest
from evh.records.runs import Scored
from evh.records.steps import RoundClose, RoundOpen, RoundScoring

R = TypeVar("R", bound=Record)


class Rename(Record, frozen=True, kw_only=True, tag="rename"):
    """Gives a goal, or some of its arms, new names. Both tables lead from the old to the new."""

    goals: dict[Name, Name] = {}
    arms: dict[str, str] = {}

    @property
    def key(self) -> str:
        """Equal for the same rename, whenever and on whichever branch it is recorded."""
        return digest([self.goal, self.goals, self.arms, self.renames])


class NameHistory:
    """The renames of one kind of name, in order: of a store's goals, or of a goal's arms."""

    def __init__(self, renames: Iterable[tuple[Rename, Mapping[str, str]]]) -> None:
        self._steps: dict[str, dict[str, str]] = {}
        self._given: list[tuple[str, str, set[str]]] = []
        for rename, moves in renames:
            if moves and rename.key not in self._steps:
                # Another branch may have renamed the same thing. It then has this name last.
                step = {self.today(old, rename.renames): new for old, new in moves.items()}
                self._steps[rename.key] = step
                self._given += ((old, new, set(self._steps)) for old, new in moves.items())

    def __bool__(self) -> bool:
        return bool(self._steps)

    def today(self, name: str, known: Collection[str] = ()) -> str:
        """What became of a name that was written by someone who knew these renames."""
        for key, moves in self._steps.items():
            if key not in known:
                name = moves.get(name, name)
        return name

    def successors(self, old: str) -> list[str]:
        """Today's name of each thing that has given up this name, the latest last."""
        return [self.today(new, since) for name, new, since in self._given if name == old]

    def last_name_of(self, name: str) -> str | None:
        """What the thing that has this name was called before it."""
        own = (old for old, new, since in self._given if new == name == self.today(new, since))
        return next(reversed(list(own)), None)

    def every(self, name: str) -> list[str]:
        """Today's name, then all that the same thing has had."""
        own = (each for *each, since in self._given if self.today(each[1], since) == name)
        return list(dict.fromkeys([name, *chain.from_iterable(own)]))


def renamed(record: R, goal: str, arm: Callable[[str], str]) -> R:
    """The record under another goal's name, with `arm` applied wherever it names an arm."""
    changes = dict(_arm_fields(record, arm), goal=goal)
    is_same = all(getattr(record, field) == value for field, value in changes.items())
    return record if is_same else replace(record, **changes)


def _arm_fields(record: Record, arm: Callable[[str], str]) -> Iterator[tuple[str, Any]]:
    if (own := getattr(record, "arm", None)) is not None:
        yield "arm", arm(own)
    if isinstance(record, Scored) and record.dropped:
        yield "dropped", replace(record.dropped, by=arm(record.dropped.by))
    if isinstance(record, RoundOpen | RoundScoring):
        yield "shifts", tuple(replace(shift, arm=arm(shift.arm)) for shift in record.shifts)
    if isinstance(record, RoundOpen):
        yield "carried", {arm(name): run for name, run in record.carried.items()}
    if isinstance(record, RoundClose):
        was = record.decision
        yield "retired", tuple(map(arm, record.retired))
        yield (
            "decision",
            replace(
                was,
                leader=was.leader and arm(was.leader),
                contenders=tuple(map(arm, was.contenders)),
                recommendation=was.recommendation and arm(was.recommendation),
            ),
        )
