"""Measuring arms. Outputs are paid for, so they are stored whatever the scorer does."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from evh import findings
from evh.actions import measuring
from evh.actions.aside import aside_folder
from evh.actions.options import CallOptions
from evh.actions.transaction import Transaction
from evh.analysis.goal_choice import choose_goal_or_suite
from evh.analysis.groups import check_groups
from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.reader import Reader
from evh.analysis.rounds import round_to_write_in
from evh.analysis.view import MeasureWarning, View
from evh.analysis.warnings.measures import summary_warnings
from evh.errors import EvhError, JudgeRequiredError
from evh.findings import Finding
from evh.identity.instruments import Instruments, no_file_note, rests_on_no_file
from evh.identity.origins import TracedRow
from evh.phrases import command, counted, listed
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.ids import short
from evh.records.rows import OutputRow
from evh.records.runs import Drop, Instrument, Role, Run, Tally
from evh.running.arm_caller import ArmCaller, PassCalls
from evh.running.budget import Budget
from evh.running.origin_tracker import LiveArm
from evh.running.output_rows import is_answered
from evh.running.pass_journal import PassId, PassJournal
from evh.running.plan import Action, Job, Planner, Request, select_arms
from evh.running.rename_hints import rename_hints
from evh.store.entry import Entry
from evh.store.journal import Journals, still_waiting, waiting_attempts


@dataclass(kw_only=True)
class RunOptions(CallOptions):
    goal: str | None = None
    round: str | None = None
    arms: Sequence[str] = ()
    stale: bool = False
    again: bool = False
    race: bool = False
    repeats: int = 1
    smoke: int | None = None
    tune: bool = False
    out: Path | None = None
    replace: bool = False
    dry_run: bool = False
    keep_going: bool = True

    @property
    def role(self) -> Role:
        return "tune" if self.tune else "smoke" if self.smoke else "aside" if self.out else "result"

    @property
    def request(self) -> Request:
        return Request(bool(self.arms), self.again, self.stale, self.repeats, self.role, self.race)


class Step(Struct, kw_only=True):
    arm: str
    pass_number: int
    action: Action
    why: str
    calls: int = 0
    """Those needed, less the outputs that are stored or wait in the journal."""
    run: str | None = None
    """The stored run's id. None in a dry run, and where nothing was stored."""
    failed: int = 0
    cost_usd: float | None = None
    """Of the run's outputs. None where any one's cost is unknown."""
    tally: Tally | None = None
    warnings: list[MeasureWarning] = []
    """Those on the tally's mean."""


class DroppedArm(Struct, kw_only=True):
    arm: str
    items: int
    """How many it saw."""
    by: str
    """The arm that gave the most evidence."""


class RaceResult(Struct, kw_only=True):
    left: list[str]
    dropped: list[DroppedArm]
    """In the order in which they left."""
    items: int
    finished: bool
    """False where the budget stopped it."""
    calls: int
    """Those that this command made of the arms, in their first passes."""
    calls_saved: int
    """Those that would finish the dropped arms."""
    cost_usd: float | None
    """What this command spent, on a judge too. None where that is nothing, or not known."""
    estimated_usd_saved: float | None
    """Those calls at each arm's mean cost so far, with its judge's. None where one is unknown."""


class RunResult(Struct, kw_only=True):
    goal: str
    dry_run: bool
    plan: list[Step]
    written: list[str]
    view: View | None = None
    race: RaceResult | UnsetType | None = UNSET
    """With `--race`. None in a dry run."""
    notes: list[Finding]
    errors: list[Finding]
    error: Finding | UnsetType = UNSET
    """The first of them, where every failure has it."""
    commit: str | None = None
    parts: "list[RunResult] | UnsetType" = UNSET
    """Of a suite. The rest is about them all."""


def run_arms(project: Project, options: RunOptions) -> RunResult:
    if options.out and (options.smoke or options.tune):
        message = "--smoke and --tune have folders of their own"
        raise EvhError(findings.USAGE, message, "drop --out")
    transaction, arm = Transaction(project, options), next(iter(options.arms), None)
    goal = choose_goal_or_suite(
        project, options.goal, arm=arm, round_name=options.round, needs="arms"
    )
    if not isinstance(goal, Goal):
        from evh.actions.suites import run_suite

        result = run_suite(project, goal, options, transaction)
        return result if options.dry_run else transaction.finish(result)
    check_groups(project, goal)  # A bad field is refused before any call is paid for.
    if options.race:
        from evh.actions.racing.entry import race_goals
        from evh.actions.racing.terms import RacedGoal

        raced = RacedGoal(goal, select_arms(goal, options.arms))
        [passes], race = race_goals(project, [raced], options, transaction)
        result = replace(passes.result(), race=race)
    else:
        with options.scoring(project, options.paced(goal)) as scoring:
            passes = Passes(ArmCaller(scoring, Budget(options.budget)), transaction, options)
            result = passes.run(passes.arms(select_arms(goal, options.arms)))
    if options.dry_run:
        return result
    if options.role == "result":
        result.view = passes.leaderboard().view
        result.notes += result.view.notes
    return transaction.finish(result)


@dataclass
class OpenPass:
    """A pass that is planned, and not yet stored."""

    arm: LiveArm
    job: Job
    step: Step
    journal: PassJournal
    calls: PassCalls
    first: Entry[Run] | None
    """The pass that a repeat repeats."""


class Passes:
    """Takes each arm through its passes: plans them, makes the calls and stores the runs."""

    def __init__(
        self,
        caller: ArmCaller,
        transaction: Transaction,
        options: RunOptions,
        beside: "Passes | None" = None,
    ) -> None:
        """`beside` is of another goal in this command, which an `--again` resumes as a whole."""
        self._caller, self._transaction, self._options = caller, transaction, options
        self.scoring = caller.scoring
        self._project, self.goal = project, goal = self.scoring.project, self.scoring.goal
        self._aside = aside_folder(project, options.out) if options.out else None
        self._journals = Journals(project.store)
        self.round = round_to_write_in(project.store.ledger(goal.name).sound(), options.round)
        self.dataset = project.dataset(goal, self.round.dataset if self.round else None)
        ids = list(self.dataset.positions)[: options.smoke]
        self._wanted = {item: self.dataset.input_digest(item) or "" for item in ids}
        self._steps: list[Step] = []
        self._notes: list[Finding] = list(self.dataset.notes)
        self._errors: list[Finding] = []
        self._untracked: dict[str, None] = {}
        self._request: Request = beside._request if beside else options.request
        self._afresh: set[str] = beside._afresh if beside else set()
        """The ids of the first passes that this `--again` has stored or kept."""

    def run(self, arms: Iterable[LiveArm]) -> RunResult:
        for arm in arms:
            with self.lock(arm):
                job = self.plan(arm)
                self.repeat(arm, job, self._carry_out(arm, job, None))
        return self.result()

    def arms(self, names: Sequence[str]) -> list[LiveArm]:
        project, goal, options = self._project, self.goal, self._options
        instruments = Instruments(project, goal)
        arms = [LiveArm(project, goal, name, instruments.of(name)) for name in names]
        self._refuse_secret_names(names)
        project.store.require_portable_goal(goal.name)
        for fault in project.store.names.faults.get(goal.name, ()):
            raise EvhError.of(fault)  # With a mistyped `was`, every call would be paid for again.
        self._notes += rename_hints(project.store.ledger(goal.name), arms)
        if options.again and options.role == "result":
            self._afresh.update(self._finished_before_interruption(arms))
            self._request.finished = {*self._afresh}
        return arms

    def lock(self, arm: LiveArm) -> AbstractContextManager[None]:
        if self._options.dry_run:
            return nullcontext()
        return self._transaction.lock_arm(self.goal, arm.name)

    def plan(self, arm: LiveArm) -> Job:
        """The arm's first pass."""
        job = self._planner(arm).first_pass()
        if not job.afresh and job.extends and job.extends.id in self._request.finished:
            self._notes.append(self._finished_note(job.extends))
        return job

    def open(self, arm: LiveArm, job: Job, first: Entry[Run] | None = None) -> OpenPass | None:
        """None where the job is to skip the pass."""
        step = Step(arm=arm.name, pass_number=job.pass_number, action=job.action, why=job.why)
        self._steps.append(step)
        if job.action == "skip":
            return None
        journal = self._journal(arm, job, first)
        have = job.reused | self._resume(journal, job)
        step.calls = len(self._wanted) - len(have)
        if job.borrowed:
            self._notes.append(self._reused_note(arm.name, job))
        calls = self._caller.calls_for(
            arm, self._wanted, lambda item: self.dataset[item].input, have, journal, first
        )
        calls.crashes = job.crashes | journal.crashes(self._wanted)
        return OpenPass(arm, job, step, journal, calls, first)

    def store(self, opened: OpenPass, drop: Drop | None = None) -> Entry[Run] | None:
        """The run, unless it has nothing new or must wait. A dropped one has only its own items."""
        arm, job, step, journal = opened.arm, opened.job, opened.step, opened.journal
        items = [item for item in self._wanted if not drop or item in opened.calls.rows]
        rows, instrument = opened.calls.stored(items)
        step.failed = sum(row.failed for row in rows)
        uncalled = sum(row.uncalled for row in rows)
        if uncalled:
            self._notes.append(self._caller.budget.why_stopped())
        if uncalled and uncalled == len(rows) - len(job.reused):
            return None
        if shortfall := None if drop else self._shortfall(arm.name, job, rows):
            (self._notes if uncalled else self._errors).append(shortfall)
            if not uncalled:
                journal.mark_finished()
            return None
        only_reuses = len(job.reused) == len(rows)
        store, goal = self._project.store, self.goal.name
        with still_waiting(store, goal, arm.name) if only_reuses else nullcontext():
            stored = self._store_run(opened, instrument, rows, drop)
        if not (only_reuses and journal.is_afresh):
            journal.discard()
        self.scoring.replies.release()
        if self._options.again and not opened.first:
            self._afresh.add(stored.id)
        if not self._aside and rests_on_no_file(stored):
            self._untracked[arm.name] = None
        step.run, step.cost_usd = stored.id, _cost(rows)
        step.tally = stored.record.summary.measures.get(self.goal.deciding.measure)
        step.warnings = summary_warnings(stored.record, self.goal.deciding.measure)
        return stored

    def repeat(self, arm: LiveArm, job: Job, stored: Entry[Run] | None) -> None:
        """Make the passes after the first, which was planned as `job` and may now be `stored`."""
        dry_run = self._options.dry_run
        first = stored or (job.extends if dry_run or job.action != "measure" else None)
        if first and self._options.again:
            self._afresh.add(first.id)
        if first or dry_run:
            for repeat in self._planner(arm).repeats(job, first):
                self._carry_out(arm, repeat, first)

    def result(self) -> RunResult:
        notes = [no_file_note(self.goal, self._untracked)] if self._untracked else []
        notes += [*self._caller.notes, *self.scoring.executor.notes()]
        return RunResult(
            goal=self.goal.name,
            dry_run=self._options.dry_run,
            plan=self._steps,
            written=[e.path for e in self._project.store.added if e.record.goal == self.goal.name],
            notes=list(dict.fromkeys([*self._notes, *notes])),
            errors=list(dict.fromkeys(self._errors)),
            error=next(iter(self._errors), UNSET),
        )

    @property
    def judge_failure(self) -> Finding | None:
        """Why the judge is asked no more."""
        return self._caller.fetcher.stop or self.scoring.reply_check.note

    def leaderboard(self) -> Leaderboard:
        """The goal's, or that of its round where that is on another dataset."""
        goal = self.goal
        apart = self.round if self.round and self.round.dataset != goal.dataset else None
        return leaderboard_of(Reader(self._project, goal), apart)

    def _refuse_secret_names(self, arms: Iterable[str]) -> None:
        """Records join on these, so they cannot be redacted."""
        redact = self._project.redactor(self.goal).text
        for path, names in ((self.goal.path, arms), (self.dataset.path, self._wanted)):
            if secret := next((name for name in names if redact(name) != name), None):
                message = f"{path} has a secret in an arm's name or an item's id: {redact(secret)}"
                raise EvhError(findings.SECRET_NAME, message, "rename it; keys go in `api_key_env`")

    def _finished_before_interruption(self, arms: Iterable[LiveArm]) -> set[str]:
        waiting = waiting_attempts(self._project.store, self.goal.name, self.dataset.name)
        return {
            run
            for arm in arms
            if (attempt := waiting.get(arm.name)) and not attempt.finished
            if attempt.setup == arm.state.setup
            for run in attempt.after
        }

    def _planner(self, arm: LiveArm) -> Planner:
        ledger, request = self._project.store.ledger(self.goal.name).sound(), self._request
        return Planner(ledger, arm, self.dataset.name, self._wanted, self.round, request)

    def _carry_out(self, arm: LiveArm, job: Job, first: Entry[Run] | None) -> Entry[Run] | None:
        """`first` is the pass that a repeat repeats. Returns the run, if one is stored."""
        opened = self.open(arm, job, first)
        if opened is None or self._options.dry_run:
            return None
        with closing(opened.calls) as calls:
            calls.make(self._wanted, self.scoring.progress)
        return self.store(opened)

    def _journal(self, arm: LiveArm, job: Job, first: Entry[Run] | None) -> PassJournal:
        dataset, role = self.dataset.name, self._options.role
        replaces, repeats = (run.id if run else None for run in (job.replaces, first))
        key = [dataset, role, job.action, job.pass_number, [replaces, repeats]]
        which = PassId(dataset, role, job.pass_number, replaces, job.afresh, key, self._afresh)
        return PassJournal(self._journals, arm, which)

    def _resume(self, journal: PassJournal, job: Job) -> dict[str, TracedRow]:
        """The outputs that an earlier command got for this pass, as far as they still count."""
        options = self._options
        if journal.is_finished and options.again and not options.replace:
            if not options.dry_run:
                journal.discard()
            return {}
        of_any_code = not (options.request.wants_current_code or job.afresh)
        answers = journal.answers(self._wanted, of_any_code=of_any_code)
        if answers := {item: row for item, row in answers.items() if item not in job.reused}:
            self._notes.append(journal.resumed_note(len(answers)))
        return answers

    def _finished_note(self, run: Entry[Run]) -> Finding:
        arm = run.record.arm
        message = (
            f"{arm} keeps the run that an interrupted --again stored on "
            f"{run.record.at:%Y-%m-%d at %H:%M} UTC"
        )
        again = command("run", "--goal", self.goal.name, "--arm", arm, "--again")
        return Finding(findings.RESUMED, message, f"if the system has changed since: {again}")

    def _reused_note(self, arm: str, job: Job) -> Finding:
        runs = listed((f"{short(run.id)} of {run.record.at:%Y-%m-%d}" for run in job.borrowed), 3)
        message = (
            f"{arm} takes {counted(sum(job.borrowed.values()), 'stored output')} with the same "
            f"code, settings and input from {runs}"
        )
        again = command("run", "--goal", self.goal.name, "--arm", arm, "--again")
        return Finding(findings.REUSED, message, f"if the system has changed since: {again}")

    def _shortfall(self, arm: str, job: Job, rows: list[OutputRow]) -> Finding | None:
        """Why the pass must wait: it would replace a run that has more outputs."""
        current = job.replaces
        if job.action != "measure" or self._options.replace or current is None:
            return None
        earlier = current.head_rows("outputs", OutputRow)
        had = sum(not row.error and self._wanted.get(row.id) == row.input_digest for row in earlier)
        has = sum(not row.error for row in rows)
        if has >= had or not current.record.has_outputs:
            return None
        message = (
            f"{arm} has {counted(has, 'output')} where its current run has {had:,}, so they wait "
            f"in the journal; the first gap is {next(row.error for row in rows if row.error)}"
        )
        go_on = "run the same command to go on"
        if all(map(is_answered, rows)):
            cut_off = any(row.error and row.error.code == "truncated" for row in rows)
            go_on = "raise the arm's token limit" if cut_off else "change the arm"
        elif self._options.again and not any(row.uncalled for row in rows):
            go_on = "run the same command to start afresh"
        fix = f"{go_on}, or add --replace to store the run as it is"
        return Finding(findings.FEWER_OUTPUTS, message, fix)

    def _store_run(
        self, opened: OpenPass, instrument: Instrument, rows: list[OutputRow], drop: Drop | None
    ) -> Entry[Run]:
        arm, job, first = opened.arm, opened.job, opened.first
        store, dataset, role = self._project.store, self.dataset, self._options.role
        outputs = measuring.output_blobs(rows)
        scores, failure = measuring.first_scores(
            self.scoring, dataset, arm.name, outputs, len(rows)
        )
        record, blobs = measuring.run_record(
            rows,
            measuring.input_blobs(dataset, self._project.redactor(self.goal), rows),
            outputs,
            scores,
            goal=self.goal.name,
            **measuring.round_fields(self.round if role in ("result", "aside") else None),
            arm=arm.name,
            role=role,
            dataset=dataset.name,
            config=arm.state.config,
            instrument=instrument,
            dropped=drop,
            repeats=first.id if first else None,
            pass_number=job.pass_number,
            extends=job.extends.id if job.extends else None,
            earlier_failures=_failures(job.extends) if job.extends else 0,
        )
        aside = self._aside and f"{self._aside}/{self.goal.name}"
        stored = store.add(store.draft(record, blobs, aside=aside))
        if cause := scores.evaluation_error:
            code = failure.finding.code if failure else findings.SCORER_FAILED
            again = (
                command("judge", "--goal", self.goal.name)
                if isinstance(failure, JudgeRequiredError)
                else command("rescore", short(stored.id))
            )
            message = f"{arm.name} is stored, but its scoring failed: {cause.reason}"
            scored_any = any(tally.n for tally in scores.summary.measures.values())
            said = self._notes if scored_any and not failure else self._errors
            said.append(Finding(code, message, f"fix that, then: {again}"))
        return stored


def _failures(run: Entry[Run]) -> int:
    return run.record.earlier_failures + sum(
        row.failed for row in run.head_rows("outputs", OutputRow)
    )


def _cost(rows: list[OutputRow]) -> float | None:
    costs = [row.call.cost_usd if row.call else None for row in rows if row.output is not UNSET]
    return sum(filter(None, costs)) if costs and None not in costs else None
