"""Measuring arms. Outputs are paid for, so they are stored whatever the scorer does."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from evh import findings
from evh.actions import measuring
from evh.actions.aside import aside_folder
from evh.actions.options import CallOptions
from evh.actions.transaction import Transaction
from evh.analysis.goal_choice import choose_goal
from evh.analysis.leaderboard import leaderboard_of
from evh.analysis.reader import Reader
from evh.analysis.rounds import round_to_write_in
from evh.analysis.view import View
from evh.errors import EvhError, JudgeRequiredError
from evh.findings import Finding
from evh.identity.instruments import ArmState, Instruments
from evh.phrases import command, counted
from evh.project.project import Project
from evh.records.ids import short
from evh.records.rows import OutputRow
from evh.records.runs import Role, Run, Tally
from evh.running.arm_caller import ArmCaller, JournalRow, resumed
from evh.running.budget import Budget
from evh.running.plan import Action, Job, Planner, Request, arms_meant, is_answered
from evh.store.entry import Entry, draft
from evh.store.journal import Journal


@dataclass(kw_only=True)
class RunOptions(CallOptions):
    goal: str | None = None
    round: str | None = None
    arms: Sequence[str] = ()
    stale: bool = False
    again: bool = False
    repeats: int = 1
    smoke: int | None = None
    tune: bool = False
    out: Path | None = None
    replace: bool = False
    dry_run: bool = False
    keep_going: bool = True

    @property
    def request(self) -> Request:
        role: Role = "aside" if self.out else "result"
        role = "tune" if self.tune else "smoke" if self.smoke else role
        return Request(
            self.arms, self.again, self.stale, self.repeats, role, self.smoke, self.replace
        )


class Step(Struct, kw_only=True):
    arm: str
    pass_number: int
    action: Action
    why: str
    calls: int = 0
    """Those needed, less what an unfinished run has paid for already."""
    run: str | None = None
    """The stored run's id. None in a dry run, and where nothing was stored."""
    failed: int = 0
    cost_usd: float | None = None
    """Of the run's outputs. None where any one's cost is unknown."""
    tally: Tally | None = None


class RunResult(Struct, kw_only=True):
    goal: str
    dry_run: bool
    plan: list[Step]
    written: list[str]
    view: View | None = None
    notes: list[Finding]
    errors: list[Finding]
    error: Finding | UnsetType = UNSET
    """The first of them, where every failure has it."""
    commit: str | None = None


def run_arms(project: Project, options: RunOptions) -> RunResult:
    if options.out and (options.smoke or options.tune):
        message = "--smoke and --tune have folders of their own"
        raise EvhError(findings.USAGE, message, "drop --out")
    transaction, arm = Transaction(project, options), next(iter(options.arms), None)
    goal = choose_goal(project, options.goal, arm=arm, round_name=options.round, needs="arms")
    with options.scoring(project, options.paced(goal)) as scoring:
        passes = _Passes(
            ArmCaller(scoring, Budget(options.budget)),
            transaction,
            options.request,
            options.round,
            aside_folder(project, options.out) if options.out else None,
            options.dry_run,
        )
        result = passes.run()
    if options.dry_run:
        return result
    if options.request.role == "result":
        apart = passes.round if passes.round and passes.round.dataset != goal.dataset else None
        result.view = leaderboard_of(Reader(project, goal), apart).view
        result.notes += result.view.notes
    return transaction.finish(result)


@dataclass
class _Passes:
    """Takes each arm through its passes: plans them, makes the calls and stores the runs."""

    caller: ArmCaller
    transaction: Transaction
    request: Request
    round_name: str | None
    aside: str | None
    """The folder of `--out`."""
    dry_run: bool

    def __post_init__(self) -> None:
        self._scoring = self.caller.scoring
        self._store, self._goal = self._scoring.project.store, self._scoring.goal
        self.round = round_to_write_in(self._store.ledger(self._goal.name).sound(), self.round_name)
        self._dataset = self._scoring.project.dataset(
            self._goal, self.round.dataset if self.round else None
        )
        ids = list(self._dataset.positions)[: self.request.first_items]
        self._wanted = {item: self._dataset.input_digest(item) or "" for item in ids}
        self._notes: list[Finding] = list(self._dataset.notes)
        self._errors: list[Finding] = []

    def run(self) -> RunResult:
        instruments = Instruments(self._scoring.project, self._goal)
        states = {arm: instruments.of(arm) for arm in arms_meant(self._goal, self.request.arms)}
        self._refuse_secret_names(states)
        steps: list[Step] = []
        for arm, state in states.items():
            with nullcontext() if self.dry_run else self.transaction.lock_arm(self._goal, arm):
                steps += self._passes(arm, state)
        return RunResult(
            goal=self._goal.name,
            dry_run=self.dry_run,
            plan=steps,
            written=self.transaction.written,
            notes=list(dict.fromkeys([*self._notes, *self.caller.fetcher.notes])),
            errors=list(dict.fromkeys(self._errors)),
            error=next(iter(self._errors), UNSET),
        )

    def _refuse_secret_names(self, arms: Iterable[str]) -> None:
        """Records join on these, so they cannot be redacted."""
        redact = self._scoring.project.redactor(self._goal).text
        for path, names in ((self._goal.path, arms), (self._dataset.path, self._wanted)):
            if secret := next((name for name in names if redact(name) != name), None):
                message = f"{path} has a secret in an arm's name or an item's id: {redact(secret)}"
                raise EvhError(findings.SECRET_NAME, message, "rename it; keys go in `api_key_env`")

    def _passes(self, arm: str, state: ArmState) -> Iterator[Step]:
        first = self._planner().first_pass(arm, state)
        step, stored = self._take(arm, state, first, None)
        yield step
        standing = stored or (first.earlier if first.action != "measure" else None)
        if standing or self.dry_run:
            for job in self._planner().repeats(first, standing):
                yield self._take(arm, state, job, standing)[0]

    def _planner(self) -> Planner:
        return Planner(
            self._store.ledger(self._goal.name).sound(), self._dataset, self.round, self.request
        )

    def _take(
        self, arm: str, state: ArmState, job: Job, first: Entry[Run] | None
    ) -> tuple[Step, Entry[Run] | None]:
        step = Step(arm=arm, pass_number=job.pass_number, action=job.action, why=job.why)
        if job.action == "skip":
            return step, None
        after = [each and each.id for each in (job.earlier, first)]
        journal = self.caller.journal(
            arm, state, self._dataset.name, self.request.role, job.action, job.pass_number, after
        )
        journalled = self._still_good(journal, state)
        have = job.reused | {item: each.row for item, each in journalled.items()}
        step.calls = len(self._wanted.keys() - have.keys())
        if self.dry_run:
            return step, None
        rows = self.caller.outputs(arm, state, self._wanted, self._input_of, have, journal)
        step.failed = sum(row.failed for row in rows)
        if not self._is_worth_storing(arm, job, rows):
            return step, None
        # A run that holds outputs of older code is as stale as they are.
        codes = [each.code for each in journalled.values()]
        codes += [job.earlier.record.instrument.code] if job.earlier and job.reused else []
        code = next(
            (each for each in codes if each != state.instrument.code), state.instrument.code
        )
        state = state._replace(instrument=replace(state.instrument, code=code))
        stored = self._store_run(arm, state, job, first, rows)
        journal.discard()
        self._scoring.replies.release()
        step.run, step.cost_usd = stored.id, _cost(rows)
        step.tally = stored.record.summary.measures.get(self._goal.deciding.measure)
        return step, stored

    def _input_of(self, item: str) -> object:
        return self._dataset[item].input

    def _still_good(self, journal: Journal[JournalRow], state: ArmState) -> dict[str, JournalRow]:
        journalled, request = resumed(journal, self._wanted), self.request
        if request.arms or request.stale:
            return {
                item: each
                for item, each in journalled.items()
                if each.code == state.instrument.code
            }
        return journalled

    def _is_worth_storing(self, arm: str, job: Job, rows: list[OutputRow]) -> bool:
        uncalled = sum(row.uncalled for row in rows)
        if uncalled:
            self._notes.append(self.caller.budget.why_stopped())
        if uncalled == len(rows) - len(job.reused):
            return False
        if job.action != "measure" or job.earlier is None or self.request.replace:
            return True
        earlier = job.earlier.rows("outputs", OutputRow)
        had = sum(not row.error and self._wanted.get(row.id) == row.input_digest for row in earlier)
        has = sum(not row.error for row in rows)
        if has < had and job.earlier.record.has_outputs:
            cause = next(row.error for row in rows if row.error)
            message = (
                f"{arm} has {counted(has, 'output')} where its current run has {had:,}, so they "
                "wait in "
                f"the journal; the first gap is {cause}"
            )
            go_on = "run the same command to go on"
            if all(map(is_answered, rows)):
                go_on = "raise the arm's token limit"
            fix = f"{go_on}, or add --replace to store the run as it is"
            (self._notes if uncalled else self._errors).append(
                Finding(findings.FEWER_OUTPUTS, message, fix)
            )
            return False
        return True

    def _store_run(
        self, arm: str, state: ArmState, job: Job, first: Entry[Run] | None, rows: list[OutputRow]
    ) -> Entry[Run]:
        scoring, dataset, role = self._scoring, self._dataset, self.request.role
        outputs = measuring.output_blobs(rows)
        scores, failure = measuring.first_scores(scoring, dataset, arm, outputs, len(rows))
        extended = job.earlier if job.action == "top-up" else None
        record, blobs = measuring.run_record(
            rows,
            measuring.input_blobs(dataset, scoring.project.redactor(self._goal), rows),
            outputs,
            scores,
            goal=self._goal.name,
            **measuring.round_fields(self.round if role in ("result", "aside") else None),
            arm=arm,
            role=role,
            dataset=dataset.name,
            config=state.config,
            instrument=state.instrument,
            repeats=first.id if first else None,
            pass_number=job.pass_number,
            extends=extended.id if extended else None,
            earlier_failures=_failures(extended) if extended else 0,
        )
        aside = f"{self.aside}/{self._goal.name}"
        stored = self._store.add(
            draft(record, aside, blobs) if self.aside else self._store.draft(record, blobs)
        )
        if cause := scores.evaluation_error:
            code = failure.finding.code if failure else findings.SCORER_FAILED
            again = (
                command("judge", "--goal", self._goal.name)
                if isinstance(failure, JudgeRequiredError)
                else command("rescore", short(stored.id))
            )
            message = f"{arm} is stored, but its scoring failed: {cause.reason}"
            scored_any = any(tally.n for tally in scores.summary.measures.values())
            said = self._notes if scored_any and not failure else self._errors
            said.append(Finding(code, message, f"fix that, then: {again}"))
        return stored


def _failures(run: Entry[Run]) -> int:
    return run.record.earlier_failures + sum(row.failed for row in run.rows("outputs", OutputRow))


def _cost(rows: list[OutputRow]) -> float | None:
    costs = [row.call.cost_usd if row.call else None for row in rows if row.output is not UNSET]
    return sum(filter(None, costs)) if costs and None not in costs else None
