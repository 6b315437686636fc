"""A commit's project under the names that later renames gave, to compare it with today's."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from evh.project.goals import Goal
from evh.project.project import Project
from evh.store.names import Names

if TYPE_CHECKING:
    from evh.project.suites import Suite


class RenamedProject(Project):
    def __init__(self, as_named: Project, today: Names) -> None:
        self.as_named = as_named
        """The same commit, under its own names."""
        self._today = today
        super().__init__(
            as_named.root,
            as_named.tree,
            as_named.settings,
            revision=as_named.revision,
            keeps_index=as_named.store.keeps_index,
        )
        self.store.present = as_named.store.present

    def new_names(self, goal: str, arm: str = "") -> tuple[str, str]:
        """Today's names of one of the commit's goals, and of one of its arms."""
        return self.store.names.today(goal, arm, self.as_named.store.names.keys)

    def old_name_of(self, goal: str) -> str | None:
        """None where the commit's goal of that name has another now, and none took its place."""
        olds = reversed(self.store.names.goals.every(goal))
        own = [old for old in olds if self.new_names(old)[0] == goal]
        files = self.as_named.goal_names()
        return next((old for old in own if old in files), goal if goal in own else None)

    def goal(self, name: str) -> Goal:
        old = self.old_name_of(name)
        if old not in self.as_named.goal_names():
            return super().goal(name)  # It says that there is none.
        goal = self.as_named.goal(old)
        arms = {self.new_names(old, arm)[1]: each for arm, each in goal.arms.items()}
        return replace(goal, name=name, arms=arms)

    def suite(self, name: str) -> "Suite":
        return self.as_named.suite(name).with_parts_named(lambda old: self.new_names(old)[0])

    def _goal_files(self) -> list[str]:
        goals = (self.new_names(old)[0] for old in self.as_named.goal_names())
        return sorted({*goals, *self.as_named.suite_names()})

    def _reads_as_suite(self, name: str) -> bool:
        return self.as_named.is_suite(name) and self.old_name_of(name) == name

    def _names(self) -> Names:
        return Names([*self.as_named.store.names.renames, *self._today.renames])
