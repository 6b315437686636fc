"""Getting an arm's outputs, journalled one by one: what `run` and `replay` share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from evh.identity.instruments import ArmState
from evh.project.endpoints import Pace
from evh.records.ids import hash_value
from evh.records.rows import NOT_RUN, Gap, InputRow, OutputRow
from evh.running.adapters import Adapter, ArmSetup, open_adapter
from evh.running.budget import Budget
from evh.running.output_rows import output_row, redacted_again
from evh.running.plan import is_answered
from evh.running.reply_fetcher import ReplyFetcher
from evh.running.runner import REMOTE_CONCURRENCY, Outcome, Runner
from evh.running.stopping import stop_error
from evh.scoring.pipeline import Scoring
from evh.store import layout
from evh.store.journal import Journal


class JournalRow(Struct):
    row: OutputRow
    code: str | None
    """The adapter's code id when it answered."""


@dataclass
class ArmCaller:
    scoring: Scoring
    budget: Budget

    def __post_init__(self) -> None:
        scoring = self.scoring
        self.pace = scoring.goal.run
        self.fetcher = scoring.fetcher = ReplyFetcher(
            scoring.project, scoring.goal, self.budget, scoring.progress, scoring.executor.pools
        )

    def journal(self, arm: str, state: ArmState, *occasion: object) -> Journal[JournalRow]:
        """The code id is no part of its name: an edit must not cost an unfinished run."""
        used, store = state.instrument, self.scoring.project.store
        what = [arm, used.kind, used.adapter, used.settings, used.files, used.version, state.config]
        name = f"{self.scoring.goal.name}-{hash_value([what, occasion])[:24]}.jsonl"
        return Journal(store.root / store.folder / layout.JOURNAL / name, JournalRow)

    def outputs(
        self,
        arm: str,
        state: ArmState,
        wanted: Mapping[str, str],
        input_of: Callable[[str], Any],
        have: Mapping[str, OutputRow],
        journal: Journal[JournalRow],
    ) -> list[OutputRow]:
        """A row for each wanted id and input digest: had already, fresh, or not run."""
        project, goal = self.scoring.project, self.scoring.goal
        redactor = project.redactor(goal)
        rows = {item: redacted_again(redactor, row) for item, row in have.items()}

        def keep(outcome: Outcome) -> None:
            failure, output = outcome.failure, outcome.output
            error = Gap(failure.code, project.without_places(failure.reason)) if failure else None
            value = output.value if output else UNSET
            row = output_row(
                redactor,
                outcome.key,
                wanted[outcome.key],
                value,
                error,
                outcome.call,
                finish_reason=outcome.finish_reason,
                reasoning=outcome.reasoning,
            )
            journal.append(JournalRow(row, state.instrument.code))
            rows[row.id] = row

        if lacking := [item for item in wanted if item not in have]:
            project.store.private_folder(layout.JOURNAL)
            with self._adapter(arm, state, map(input_of, wanted)) as adapter:
                runner = Runner(
                    lambda item: adapter(InputRow(item, input_of(item))),
                    keep,
                    self._pace_of(adapter),
                    goal.prices,
                    self.budget,
                    self.scoring.progress,
                    stops_hung_calls=adapter.stops_hung_calls,
                    has_worked=bool(have),
                )
                runner.run(f"running {arm}", lacking)
            if runner.fatal:
                raise stop_error(arm, runner.fatal, redactor.text)
        uncalled = Gap(NOT_RUN, "the budget ended before this item")
        return [
            rows.get(item) or OutputRow(item, digest, error=uncalled)
            for item, digest in wanted.items()
        ]

    def _pace_of(self, adapter: Adapter) -> Pace:
        usual = REMOTE_CONCURRENCY if adapter.is_remote else 1
        return replace(self.pace, concurrency=self.pace.concurrency or usual)

    def _adapter(self, name: str, state: ArmState, inputs: Iterable[Any]) -> Adapter:
        scoring, goal = self.scoring, self.scoring.goal
        place, root = f"arm {name!r} in {goal.path}", scoring.project.root
        return open_adapter(
            ArmSetup(
                goal.arms[name], state, place, root, self.pace.timeout, scoring.executor, inputs
            )
        )


def resumed(journal: Journal[JournalRow], wanted: Mapping[str, str]) -> dict[str, JournalRow]:
    """The answers of an unfinished run that still count. Its failures are tried again."""
    journalled = (
        each for each in journal.rows() if wanted.get(each.row.id) == each.row.input_digest
    )
    return {each.row.id: each for each in journalled if is_answered(each.row)}
