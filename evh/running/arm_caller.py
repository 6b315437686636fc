"""Getting an arm's outputs, journalled one by one: what `run` and `replay` share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.identity.instruments import ArmState
from evh.project.endpoints import Pace
from evh.records.ids import hash_value
from evh.records.rows import NOT_RUN, Gap, InputRow, OutputRow
from evh.running import adapters, python_adapter
from evh.running.budget import Budget
from evh.running.output_rows import output_row, redacted_again
from evh.running.plan import is_answered
from evh.running.reply_fetcher import ReplyFetcher
from evh.running.runner import REMOTE_CONCURRENCY, Outcome, Runner
from evh.scoring.pipeline import Scoring
from evh.scoring.workers.cluster import Cluster
from evh.store import layout
from evh.store.journal import Journal

_STOPPED_BY = {
    "adapter_error": findings.ADAPTER_ERROR,
    "out_of_credit": findings.OUT_OF_CREDIT,
    "rejected": findings.REJECTED,
    "unauthorized": findings.UNAUTHORIZED,
}
"""For each failure that can stop a run, the error that the command ends with."""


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
        self.pace, executor = scoring.goal.run, scoring.executor
        self.fetcher = scoring.fetcher = ReplyFetcher(
            scoring.project, scoring.goal, self.budget, scoring.progress
        )
        self._cluster = executor.client if isinstance(executor, Cluster) else None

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
            row = output_row(redactor, outcome.key, wanted[outcome.key], value, error, outcome.call)
            journal.append(JournalRow(row, state.instrument.code))
            rows[row.id] = row

        if lacking := [item for item in wanted if item not in have]:
            project.store.private_folder(layout.JOURNAL)
            with python_adapter.surroundings(project.root):
                adapter = self._adapter(arm, state)
                runner = Runner(
                    lambda item: adapter(InputRow(item, input_of(item))),
                    keep,
                    self._pace_of(arm),
                    goal.prices,
                    self.budget,
                    self.scoring.progress,
                )
                runner.run(f"running {arm}", lacking)
            if fatal := runner.fatal:
                message = redactor.text(f"{arm} was stopped by {fatal.code}: {fatal.reason}")
                fix = "fix the key or the arm, then run the same command; it goes on from here"
                raise EvhError(_STOPPED_BY[fatal.code], message, fix)
        uncalled = Gap(NOT_RUN, "the budget ended before this item")
        return [
            rows.get(item) or OutputRow(item, digest, error=uncalled)
            for item, digest in wanted.items()
        ]

    def _pace_of(self, name: str) -> Pace:
        is_remote = self._cluster or self.scoring.goal.arms[name].kind in ("http", "chat")
        usual = REMOTE_CONCURRENCY if is_remote else 1
        return replace(self.pace, concurrency=self.pace.concurrency or usual)

    def _adapter(self, name: str, state: ArmState) -> adapters.Adapter:
        goal, root, timeout = self.scoring.goal, self.scoring.project.root, self.pace.timeout
        arm = goal.arms[name]
        if arm.kind == "chat":
            return adapters.chat_adapter(arm, root, timeout, f"arm {name!r} in {goal.path}")
        if arm.kind == "http":
            return adapters.http_adapter(arm, timeout)
        if arm.kind == "command":
            return adapters.command_adapter(arm, root, timeout)
        assert state.code
        if self._cluster:
            declared = {path: (root / path).read_bytes() for path in state.instrument.files}
            code = replace(state.code, files=declared | state.code.files)
            return python_adapter.cluster_adapter(self._cluster, code, arm.config, timeout)
        return python_adapter.python_adapter(state.code, root, arm.config, timeout)


def resumed(journal: Journal[JournalRow], wanted: Mapping[str, str]) -> dict[str, JournalRow]:
    """The answers of an unfinished run that still count. Its failures are tried again."""
    journalled = (
        each for each in journal.rows() if wanted.get(each.row.id) == each.row.input_digest
    )
    return {each.row.id: each for each in journalled if is_answered(each.row)}
