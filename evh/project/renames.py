"""The renames that goal files ask for with `was`, as far as no record has them yet."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import hint
from evh.project.goals import Goal
from evh.records.base import Record
from evh.records.renames import NameHistory, Rename
from evh.records.runs import Scored
from evh.store.journal import Journals
from evh.store.names import Names
from evh.store.store import Store
from evh.store.tree import WorkTree


class WantedRenames:
    """Each `was`, held against the store. It is recorded already, is due, or is at fault."""

    def __init__(self, store: Store, goals: Iterable[Goal], goal_files: Collection[str]) -> None:
        self._store, self._goal_files = store, goal_files
        self._recorded = Names.recorded_in(store.tree, store.folder)
        self._due: list[Rename] = []
        self._faults: dict[str, list[Finding]] = defaultdict(list)
        self._records: dict[str, list[Record]] = {}
        for goal in goals:
            try:
                self._add(goal)
            except EvhError as error:
                self._faults[goal.name].append(error.finding)
        self._refuse_shared_goals()

    def names(self) -> Names:
        return Names(self._recorded.renames, self._due, dict(self._faults))

    def _add(self, goal: Goal) -> None:
        old = self._goal_to_rename(goal)
        arms = self._arms_to_rename(goal, old or goal.name)
        if old or arms:
            rename = Rename(
                format=2,
                goal=goal.name,
                subject=(),
                renames=self._recorded.keys,
                goals={old: goal.name} if old else {},
                arms=arms,
            )
            self._due.append(rename)

    def _goal_to_rename(self, goal: Goal) -> str | None:
        history = self._recorded.goals
        if goal.was is None or history.last_name_of(goal.name) == goal.was:
            return None
        old = _meant(goal.was, goal.name, history, self._has_results)
        if old == goal.name:
            return None
        if old is None:
            folders = self._store.goal_folders()
            self._names_nothing(goal, "the goal", goal.was, {*folders} - {*self._goal_files})
        elif old in self._goal_files:
            message = f"{goal.path} says that it was {goal.was}, but {old} still has a goal file"
            fix = f"delete `was`, or for a rename, delete {old}.toml"
            raise EvhError(findings.BAD_RENAME, message, fix)
        elif any(map(_counts, self._records_of(goal.name))):
            raise _taken(goal, f"the goal {goal.name}", old)
        else:
            self._store.require_portable_goal(goal.name)
        return old

    def _arms_to_rename(self, goal: Goal, stored_as: str) -> dict[str, str]:
        history = self._recorded.arms(stored_as)
        were = {new: was for table in goal.arms_were.values() for new, was in table.items()}
        unsettled = [new for new, was in were.items() if history.last_name_of(new) != was]
        known = self._arms_of(stored_as, map(were.__getitem__, unsettled)) if unsettled else set()
        olds: dict[str, str | None] = {}
        for new in unsettled:
            old = olds[new] = _meant(were[new], new, history, known.__contains__)
            # A name that is given up in this edit is taken anew, also from where it once came.
            if old in were and old not in unsettled:
                unsettled.append(old)
        for table, arms in goal.arms_were.items():
            # A grid may have gained values, whose arms are new.
            if not any(olds.get(new, new) for new in arms):
                was = next(iter(arms.values()))
                self._names_nothing(goal, f"the arm {table}", was, known - {*goal.arms})
        moves = [(old, new) for new, old in olds.items() if old and old != new]
        self._check_arms(goal, stored_as, moves)
        return dict(moves)

    def _check_arms(self, goal: Goal, stored_as: str, moves: list[tuple[str, str]]) -> None:
        """An arm may take a name that another gives up in the same edit."""
        leaving, arriving = Counter(old for old, _ in moves), {new for _, new in moves}
        for old, new in moves:
            if leaving[old] > 1:
                message = f"{goal.path} has several arms that say they were {old}"
                raise EvhError(findings.BAD_RENAME, message, "keep `was` on one of them")
            if old in goal.arms and old not in arriving:
                message = f"{goal.path} says that {new} takes over from {old}, but still has {old}"
                fix = f"delete the `was` of {new}, or for a rename, delete the arm {old}"
                raise EvhError(findings.BAD_RENAME, message, fix)
            own = (r for r in self._records_of(stored_as) if getattr(r, "arm", None) == new)
            if new not in leaving and any(map(_counts, own)):
                raise _taken(goal, f"the arm {new}", old)

    def _refuse_shared_goals(self) -> None:
        claims = Counter(old for rename in self._due for old in rename.goals)
        for rename in list(self._due):
            for old in (old for old in rename.goals if claims[old] > 1):
                message = f"{rename.goal} is one of several goals that say they were {old}"
                fix = "keep `was` in one of their files"
                self._faults[rename.goal].append(Finding(findings.BAD_RENAME, message, fix))
                self._due.remove(rename)

    def _names_nothing(self, goal: Goal, what: str, was: str, others: Collection[str]) -> None:
        message = f"{goal.path} says that {what} was {was!r}, and nothing is stored under that name"
        fix = (
            f"delete `was`, or correct it: {hint(was, sorted(others))}"
            if others
            else "delete `was`"
        )
        self._faults[goal.name].append(Finding(findings.UNKNOWN_WAS, message, fix))

    def _has_results(self, goal: str) -> bool:
        return bool(self._records_of(goal)) or goal in self._unfinished

    def _arms_of(self, goal: str, wanted: Iterable[str]) -> set[str]:
        """Finding the journal starts Git, so it is asked only for arms that no record has."""
        arms = {arm for record in self._records_of(goal) if (arm := getattr(record, "arm", None))}
        return arms if arms.issuperset(wanted) else arms | self._unfinished.get(goal, set())

    def _records_of(self, goal: str) -> list[Record]:
        if goal not in self._records:
            ledger = self._store.scan(goal, self._recorded)
            self._records[goal] = [entry.record for entry in ledger.by_id.values()]
        return self._records[goal]

    @cached_property
    def _unfinished(self) -> Mapping[str, set[str]]:
        """By goal, the arms that have outputs in the journal."""
        is_checkout = isinstance(self._store.tree, WorkTree)
        return Journals(self._store).arms_begun(self._recorded) if is_checkout else {}


def _meant(was: str, new: str, history: NameHistory, exists: Callable[[str], bool]) -> str | None:
    """What has the name now, or else what had it. So `was` need not change with a second rename."""
    successors = sorted(history.successors(was), key=lambda name: name == new)
    return next(filter(exists, [was, *reversed(successors)]), None)


def _counts(record: Record) -> bool:
    """Whether a view could read it. Trials, and the record of an earlier rename, do not count."""
    return record.role == "result" if isinstance(record, Scored) else not isinstance(record, Rename)


def _taken(goal: Goal, what: str, old: str) -> EvhError:
    message = f"{goal.path}: {what} has records of its own, so it cannot take over those of {old}"
    return EvhError(findings.BAD_RENAME, message, "delete `was`, or choose a name that is unused")
