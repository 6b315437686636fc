"""The options of the actions that score, and of those that also pay for calls."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from evh.actions.transaction import Options
from evh.analysis.groups import check_groups
from evh.project.goals import Goal
from evh.project.project import Project
from evh.scoring.executors import executor_for
from evh.scoring.pipeline import Scoring


@dataclass(kw_only=True)
class ScoringOptions(Options):
    keep_going: bool = False
    """Record an item that the scorer fails on as a gap, in place of stopping."""
    jobs: int | None = None
    scheduler: str | None = None

    @contextmanager
    def scoring(self, project: Project, goal: Goal) -> Iterator[Scoring]:
        """The goal's scoring pipeline. Its workers stop at the end of the block."""
        with closing(executor_for(project.root, self.jobs, self.scheduler)) as executor:
            yield Scoring(project, goal, executor, self.keep_going, self.progress)


@dataclass(kw_only=True)
class CallOptions(ScoringOptions):
    budget: float | None = None
    concurrency: int | None = None
    rate: float | None = None
    timeout: float | None = None
    retries: int | None = None

    @contextmanager
    def scoring(self, project: Project, goal: Goal) -> Iterator[Scoring]:
        check_groups(project, goal)  # A bad field is refused before anything is paid for.
        if private := project.store.private:
            private.blob_store.check()
        with super().scoring(project, goal) as scoring:
            yield scoring

    def paced(self, goal: Goal) -> Goal:
        """The goal with these options in place of what its `[run]` table says."""
        keys = ("concurrency", "rate", "timeout", "retries")
        given = {key: value for key in keys if (value := getattr(self, key)) is not None}
        return replace(goal, run=replace(goal.run, **given))
