"""Getting an arm's outputs, journalled one by one: what `run` and `replay` share."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from evh import findings
from evh.findings import Finding
from evh.identity.origins import TracedRow, traced_rows, with_origins
from evh.phrases import command, listed
from evh.progress import Progress
from evh.records.rows import NOT_RUN, Gap, InputRow, Origin, OutputRow
from evh.records.runs import Instrument, Run
from evh.records.transcripts import is_conversation
from evh.running.adapters import Adapter, ArmSetup, open_adapter
from evh.running.adapters.adapter import SHARED_WORKER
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
        self.next_start = 0.0
        """When the rate allows another call, so that it holds from one arm to the next."""
        self._undeclared: dict[str, tuple[str, ...]] = {}
        """The files that each arm read."""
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
        with closing(self.calls_for(arm, wanted, input_of, have, journal, repeated)) as calls:
            calls.make(wanted, self.scoring.progress)
        return calls.stored(wanted)

    def calls_for(
        self,
        arm: LiveArm,
        wanted: Mapping[str, str],
        input_of: Callable[[str], Any],
        have: Mapping[str, TracedRow],
        journal: PassJournal,
        repeated: Entry[Run] | None,
    ) -> "PassCalls":
        """For getting those outputs a few at a time."""
        earlier = chain(have.values(), traced_rows(repeated) if repeated else ())
        conversations = bool(wanted.keys() - have.keys()) and self._sends_conversations(
            arm, wanted, input_of, earlier
        )
        return PassCalls(self, arm, wanted, input_of, have, journal, conversations)

    def note_use(self, arm: str, tracker: OriginTracker) -> None:
        self._written |= dict.fromkeys(tracker.taken_for_output)
        if files := tracker.undeclared():
            self._undeclared[arm] = tuple(dict.fromkeys([*self._undeclared.get(arm, ()), *files]))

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
        for files in dict.fromkeys(self._undeclared.values()):
            arms = [arm for arm, read in self._undeclared.items() if read == files]
            message = (
                f"{listed(arms)} read {listed(files)}, which `files` does not list, so a change "
                "there will not show as stale"
            )
            fix = "`files` cannot leave the project, so raise the arm's `version` with each change"
            if inside := [file for file in files if not file.startswith("../")]:
                names = json.dumps(inside[:20], ensure_ascii=False)
                fix = f"add {names} to the arm's `files` in {self.scoring.goal.path}"
            yield Finding(findings.UNDECLARED_FILES, message, fix)


class PassCalls:
    """The outputs of one pass of an arm. Its adapter stays open from `make` until `close`."""

    def __init__(
        self,
        caller: ArmCaller,
        arm: LiveArm,
        wanted: Mapping[str, str],
        input_of: Callable[[str], Any],
        have: Mapping[str, TracedRow],
        journal: PassJournal,
        conversations: bool,
    ) -> None:
        self._caller, self._arm, self._wanted, self._input_of = caller, arm, wanted, input_of
        self._journal, self._conversations = journal, conversations
        self._redactor = arm.project.redactor(arm.goal)
        self.rows = {
            item: TracedRow(redacted_again(self._redactor, row), origin)
            for item, (row, origin) in have.items()
        }
        """By item: those that it had, and the outcomes of its calls."""
        self.crashes: Mapping[str, int] = {}
        """By item, those of earlier commands."""
        self._tracker: OriginTracker | None = None
        self._adapter: Adapter | None = None
        self._worker = SHARED_WORKER

    def make(self, items: Iterable[str], progress: Progress, *, own_worker: bool = False) -> bool:
        """Call the arm for those that have no row. Returns whether the budget allowed them all.

        Without its `own_worker`, it must be closed before another arm is called.
        """
        lacking = [item for item in items if item not in self.rows]
        if not lacking:
            return True
        caller, arm = self._caller, self._arm
        if self._tracker is None:
            self._tracker = OriginTracker(arm, conversations=self._conversations)
            self._journal.begin()
        adapter = self._adapter = self._adapter or self._open(own_worker)
        usual = REMOTE_CONCURRENCY if adapter.is_remote else 1
        runner = Runner(
            lambda item: adapter(InputRow(item, self._input_of(item))),
            partial(self._keep, adapter, self._tracker),
            replace(caller.pace, concurrency=caller.pace.concurrency or usual),
            arm.goal.prices,
            caller.budget,
            progress,
            stops_hung_calls=adapter.stops_hung_calls,
            has_worked=any(is_answered(row) for row, _ in self.rows.values()),
            next_start=caller.next_start,
        )
        is_done = runner.run(f"running {arm.name}", lacking)
        if runner.fatal:
            raise stop_error(arm.name, runner.fatal, self._redactor.text)
        caller.next_start = runner.next_start
        return is_done

    def close(self) -> None:
        if self._adapter and self._tracker:
            self._adapter.close()
            self._adapter = None
            self._caller.note_use(self._arm.name, self._tracker)
        if self._worker != SHARED_WORKER:
            self._caller.scoring.executor.pools.release(self._worker)

    def stored(self, items: Iterable[str]) -> tuple[list[OutputRow], Instrument]:
        """A row for each of these items, even if it was not run, and what made them."""
        arm = self._arm
        uncalled = Gap(NOT_RUN, "the budget ended before this item")
        origin = Origin(arm.state.instrument.code)
        traced = [
            self.rows.get(item)
            or TracedRow(OutputRow(item, self._wanted[item], error=uncalled), origin)
            for item in items
        ]
        rows, code = with_origins(traced, arm.made)
        return rows, replace(arm.state.instrument, code=code)

    def _open(self, own_worker: bool) -> Adapter:
        arm, caller = self._arm, self._caller
        self._worker = f"{arm.goal.name}/{arm.name}" if own_worker else SHARED_WORKER
        return open_adapter(
            ArmSetup(
                arm.settings,
                arm.state,
                f"arm {arm.name!r} in {arm.goal.path}",
                arm.project.root,
                caller.pace.timeout,
                caller.scoring.executor,
                map(self._input_of, self._wanted),
                self._conversations,
                self._worker,
            )
        )

    def _keep(self, adapter: Adapter, tracker: OriginTracker, outcome: Outcome) -> None:
        item, failure, output = outcome.key, outcome.failure, outcome.output
        project = self._arm.project
        # A transcript needs format 2. A chat model's is dropped so that format 1 can stay in use.
        keeps_messages = self._arm.settings.kind != "chat" or project.store.format > 1
        row = output_row(
            self._redactor,
            item,
            self._wanted[item],
            output.value if output else UNSET,
            Gap(failure.code, project.without_places(failure.reason)) if failure else None,
            outcome.call,
            finish_reason=outcome.finish_reason,
            reasoning=outcome.reasoning,
            messages=output.messages if output and keeps_messages else None,
        )
        row.crashes = self.crashes.get(item, 0)
        tracker.add_use(adapter.used)
        self.rows[item] = TracedRow(row, tracker.current())
        self._journal.append(self.rows[item])
