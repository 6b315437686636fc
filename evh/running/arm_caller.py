"""Getting an arm's outputs, journalled one by one: what `run` and `replay` share."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from evh import findings
from evh.findings import Finding
from evh.identity.origins import TracedRow, traced_rows, with_origins
from evh.phrases import command, listed
from evh.project.endpoints import Pace
from evh.records.rows import NOT_RUN, Gap, InputRow, Origin, OutputRow
from evh.records.runs import Instrument, Run
from evh.records.transcripts import is_conversation
from evh.running.adapters import Adapter, ArmSetup, open_adapter
from evh.running.budget import Budget
from evh.running.origin_tracker import LiveArm, OriginTracker
from evh.running.output_rows import is_answered, output_row, redacted_again
from evh.running.pass_journal import PassJournal
from evh.running.reply_fetcher import ReplyFetcher
from evh.running.runner import REMOTE_CONCURRENCY, Outcome, Runner
from evh.running.stopping import stop_error
from evh.scoring.pipeline import Scoring
from evh.store.entry import Entry


@dataclass
class ArmCaller:
    """Makes the calls of a goal's arms, under one budget."""

    scoring: Scoring
    budget: Budget

    def __post_init__(self) -> None:
        scoring = self.scoring
        self.pace = scoring.goal.run
        self.fetcher = scoring.fetcher = ReplyFetcher(
            scoring.project, scoring.goal, self.budget, scoring.progress, scoring.executor.pools
        )
        self._undeclared: dict[tuple[str, ...], dict[str, None]] = {}
        """The arms that read each set of files."""
        self._written: dict[str, None] = {}
        self._sent_as_text: dict[str, None] = {}

    def outputs(
        self,
        arm: LiveArm,
        wanted: Mapping[str, str],
        input_of: Callable[[str], Any],
        have: Mapping[str, TracedRow],
        journal: PassJournal,
        repeated: Entry[Run] | None,
    ) -> tuple[list[OutputRow], Instrument]:
        """A row for each wanted item (had already, fresh or not run), and what made them.

        `repeated` is the run that this pass repeats or replays.
        """
        redactor = arm.project.redactor(arm.goal)
        rows = {
            item: TracedRow(redacted_again(redactor, row), origin)
            for item, (row, origin) in have.items()
        }
        if wanted.keys() - have.keys():
            earlier = chain(have.values(), traced_rows(repeated) if repeated else ())
            conversations = self._sends_conversations(arm, wanted, input_of, earlier)
            rows |= self._call(arm, wanted, input_of, have.keys(), journal, conversations)
        uncalled = Gap(NOT_RUN, "the budget ended before this item")
        origin = Origin(arm.state.instrument.code)
        traced = [
            rows.get(item) or TracedRow(OutputRow(item, digest, error=uncalled), origin)
            for item, digest in wanted.items()
        ]
        stored, code = with_origins(traced, arm.made)
        return stored, replace(arm.state.instrument, code=code)

    def _sends_conversations(
        self,
        arm: LiveArm,
        wanted: Mapping[str, str],
        input_of: Callable[[str], Any],
        earlier: Iterable[TracedRow],
    ) -> bool:
        """Not where earlier outputs answer lists of messages as text: a run has only one form."""
        settings = arm.settings
        if settings.kind != "chat" or settings.prompt or settings.prompt_file:
            return False
        chats = {item: digest for item, digest in wanted.items() if is_conversation(input_of(item))}
        if chats and any(
            chats.get(row.id) == row.input_digest and is_answered(row) and not origin.conversations
            for row, origin in earlier
        ):
            self._sent_as_text[arm.name] = None
            return False
        return bool(chats)

    def _call(
        self,
        arm: LiveArm,
        wanted: Mapping[str, str],
        input_of: Callable[[str], Any],
        answered: Collection[str],
        journal: PassJournal,
        conversations: bool,
    ) -> dict[str, TracedRow]:
        project, tracker = arm.project, OriginTracker(arm, conversations=conversations)
        redactor = project.redactor(arm.goal)
        rows: dict[str, TracedRow] = {}
        # A transcript needs format 2. A chat model's is dropped so that format 1 can stay in use.
        keeps_messages = arm.settings.kind != "chat" or project.store.format > 1

        def keep(outcome: Outcome) -> None:
            item, failure, output = outcome.key, outcome.failure, outcome.output
            row = output_row(
                redactor,
                item,
                wanted[item],
                output.value if output else UNSET,
                Gap(failure.code, project.without_places(failure.reason)) if failure else None,
                outcome.call,
                finish_reason=outcome.finish_reason,
                reasoning=outcome.reasoning,
                messages=output.messages if output and keeps_messages else None,
            )
            tracker.add_use(adapter.used)
            rows[item] = TracedRow(row, tracker.current())
            journal.append(rows[item])

        journal.begin()
        with self._adapter(arm, map(input_of, wanted), conversations) as adapter:
            runner = Runner(
                lambda item: adapter(InputRow(item, input_of(item))),
                keep,
                self._pace_of(adapter),
                arm.goal.prices,
                self.budget,
                self.scoring.progress,
                stops_hung_calls=adapter.stops_hung_calls,
                has_worked=bool(answered),
            )
            runner.run(f"running {arm.name}", [item for item in wanted if item not in answered])
        if runner.fatal:
            raise stop_error(arm.name, runner.fatal, redactor.text)
        self._written |= dict.fromkeys(tracker.taken_for_output)
        if files := tracker.undeclared():
            self._undeclared.setdefault(tuple(files), {})[arm.name] = None
        return rows

    @property
    def notes(self) -> Iterator[Finding]:
        yield from self.fetcher.notes
        for arm in self._sent_as_text:
            message = f"{arm} got lists of messages as JSON text, as it did for its stored outputs"
            again = command("run", "--goal", self.scoring.goal.name, "--arm", arm, "--again")
            yield Finding(findings.SENT_AS_TEXT, message, f"to send them as conversations: {again}")
        if self._written:
            message = (
                f"{listed(self._written)} changed with the first call, so evh takes that for the "
                "arm's own output, and a change there will not show as stale"
            )
            fix = "none is needed for a log; if the arm reads it, add it to the arm's `files`"
            yield Finding(findings.WRITTEN_FILES, message, fix)
        for files, arms in self._undeclared.items():
            message = (
                f"{listed(arms)} read {listed(files)}, which `files` does not list, so a change "
                "there will not show as stale"
            )
            fix = "`files` cannot leave the project, so raise the arm's `version` with each change"
            if inside := [file for file in files if not file.startswith("../")]:
                names = json.dumps(inside[:20], ensure_ascii=False)
                fix = f"add {names} to the arm's `files` in {self.scoring.goal.path}"
            yield Finding(findings.UNDECLARED_FILES, message, fix)

    def _pace_of(self, adapter: Adapter) -> Pace:
        usual = REMOTE_CONCURRENCY if adapter.is_remote else 1
        return replace(self.pace, concurrency=self.pace.concurrency or usual)

    def _adapter(self, arm: LiveArm, inputs: Iterable[Any], conversations: bool) -> Adapter:
        place, root = f"arm {arm.name!r} in {arm.goal.path}", arm.project.root
        timeout, executor = self.pace.timeout, self.scoring.executor
        return open_adapter(
            ArmSetup(arm.settings, arm.state, place, root, timeout, executor, inputs, conversations)
        )
