"""Scoring stored outputs again. All is computed first, so a failure leaves nothing half written."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from evh import findings
from evh.actions.aside import aside_folder, set_aside_in
from evh.actions.measuring import round_fields
from evh.analysis.agreement import Agreement, agreement_between
from evh.analysis.forgotten import ForgottenItems
from evh.analysis.leaderboard import build_leaderboard
from evh.analysis.reader import Reader
from evh.analysis.rounds import Round
from evh.analysis.selection import Selection, scores_of, select_round
from evh.analysis.view import MeasureWarning
from evh.analysis.warnings.measures import rescore_warnings
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.scorers import Scorers, ScorerSource
from evh.phrases import command, counted, hint, listed
from evh.project.datasets import Dataset
from evh.records import subjects
from evh.records.ids import short
from evh.records.rows import USAGE_MEASURES, OutputHead
from evh.records.runs import Before, Derivation, Rescore, Run, Scored, Tally
from evh.records.score_values import count_changed, same_scores
from evh.records.steps import RoundScoring, Shift
from evh.scoring.pipeline import Scoring, judge_required_error
from evh.scoring.replies import is_poorer
from evh.scoring.scores import Scores
from evh.store import layout
from evh.store.entry import Entry, draft, has_scores, hashes_of


class Moved(Struct, kw_only=True):
    """One run's deciding measure on either side of its re-score."""

    arm: str
    run: str
    pass_number: int
    measure: str
    before: Tally | None
    after: Tally | None
    changed: int
    warnings: list[MeasureWarning]
    """On `after`."""


class RescoreResult(Struct, kw_only=True):
    goal: str
    scorer: str | None
    """None where the arms' own adapters scored them, and these are several."""
    written: list[str]
    """The re-scores' paths."""
    entry: str | None = None
    """The path of the round's scoring entry."""
    moved: list[Moved]
    unchanged: int
    skipped: list[str]
    lacking: int
    """How many replies of a judge or an embedding model are not stored."""
    held_back: list[str]
    """The arms that keep their judged scores, as the new ones would lack replies."""
    agreement: dict[str, Agreement]
    """For each measure that has labels, how many of them the scorer agrees with."""
    notes: list[Finding]
    commit: str | None = None
    parts: "list[RescoreResult] | UnsetType" = UNSET
    """Of a suite. The rest is about them all."""


@dataclass
class RescorePlan:
    """Re-scores as drafts in memory: a preview reads them, and `write` stores them."""

    scoring: Scoring
    why: str | None = None
    round: Round | None = None
    dataset: Dataset | None = None
    """What to score against, in place of each run's dataset as its file has it."""
    out: Path | None = None
    is_preview: bool = False
    only: Mapping[str, Collection[str]] | None = None
    """For a preview: by run, the items to score. Otherwise it is all of them."""
    drafts: list[Entry[Rescore]] = field(default_factory=list)

    def __post_init__(self) -> None:
        project, goal = self.scoring.project, self.scoring.goal
        self.ledger = project.store.ledger(goal.name).sound()
        self.scorers = Scorers(project.tree, goal, project.store)
        self.used: dict[str, None] = {}
        self.unchanged = 0
        self.lacking: dict[str, set[str]] = {}
        """For each arm, the keys of the replies that it has yet to get."""
        self._scored: list[Entry[Run]] = []
        self._held_back: list[str] = []
        self._expired: dict[str, None] = {}
        self._dataset_notes: list[Finding] = []
        self._skipped: dict[str, list[str]] = {findings.NO_OUTPUTS: [], findings.NO_SCORER: []}
        self._aside = aside_folder(project, self.out) if self.out else None
        self._set_aside = set_aside_in(project, self._aside) if self._aside else []

    @property
    def scorer(self) -> str | None:
        return next(iter(self.used)) if len(self.used) == 1 else None

    @property
    def replies_lacking(self) -> int:
        return len(set().union(*self.lacking.values()))

    def add(self, runs: Iterable[Entry[Run]]) -> "RescorePlan":
        """Score the runs, and keep a draft of each re-score that would change something."""
        for run in self._with_text(runs):
            source = self.source_for(run)
            if source is None:
                self._skipped[
                    findings.NO_SCORER if run.record.has_outputs else findings.NO_OUTPUTS
                ].append(run.record.arm)
                continue
            if run.source.startswith(layout.UNKEPT_PREFIXES) and not self._aside:
                message = f"run {short(run.id)} lies in {run.source}, which Git does not keep"
                raise EvhError(
                    findings.UNKEPT_RUN, message, f"add --out {run.path.rsplit('/', 2)[0]}-rescored"
                )
            self.used[source.id] = None
            scores = self.scores(run, source)
            if self.only or self._is_judged_enough(run, scores):
                self._scored.append(run)
                self._consider(run, source, scores)
        if self._skipped[findings.NO_SCORER] and not self.used:
            goal = self.scoring.goal
            message = f"{goal.path} names no scorer, and no arm has a score() of its own"
            raise EvhError(
                findings.NO_SCORER, message, f'add scorer = "scorers/{goal.name}.py" at its top'
            )
        return self

    def count_lacking(self, runs: Iterable[Entry[Run]]) -> "RescorePlan":
        for run in self._with_text(runs):
            if source := self.source_for(run):
                self.used[source.id] = None
                self.scores(run, source)
        return self

    def source_for(self, run: Entry[Run]) -> ScorerSource | None:
        record = run.record
        return self.scorers.for_arm(record.arm, record) if record.has_outputs else None

    def scores(self, run: Entry[Run], source: ScorerSource) -> Scores:
        record, scoring = run.record, self.scoring
        dataset = self.dataset or scoring.project.dataset(scoring.goal, record.dataset)
        self._dataset_notes += dataset.notes
        outputs: Iterable[bytes] = run.blobs("outputs", messages=source.reads_messages)
        count = record.summary.items
        if self.only:
            outputs, count = _rows_of(run, outputs, self.only[run.id]), len(self.only[run.id])
        read = scores_of(self.ledger, run)
        scores = scoring.score(source, dataset, record.arm, outputs, count, read)
        if scores.lacking:
            self.lacking.setdefault(record.arm, set()).update(each.key for each in scores.lacking)
        if scores.summary.items == 0:
            message = f"{dataset.path} has none of the items that {record.arm} was run on"
            raise EvhError(
                findings.NO_SHARED_ITEMS, message, "give its items the ids that they had"
            )
        return scores

    def write(self) -> RescoreResult:
        """Store the drafts and, in a round, its scoring entry."""
        project, goal = self.scoring.project, self.scoring.goal
        shifts: tuple[Shift, ...] = ()
        if self.round:
            shifts = self.shifts(Reader(project, goal), select_round(self.ledger, self.round))
        result = self.report([project.store.add(each).path for each in self.drafts])
        self.scoring.replies.release()
        result.entry = self._write_scoring_entry(self.round, shifts) if self.round else None
        return result

    def shifts(self, reader: Reader, selection: Selection) -> tuple[Shift, ...]:
        """Each arm's deciding measure without the drafts and with them."""
        measure = reader.goal.deciding.key
        before = build_leaderboard(reader, selection).view
        after = build_leaderboard(
            reader.using(ledger=reader.ledger.including(self.drafts)), selection
        ).view
        return tuple(
            Shift(
                arm=new.arm,
                measure=measure,
                before=old.measures[measure].value,
                after=new.measures[measure].value,
                scorer_before=old.scorer,
                scorer_after=new.scorer,
            )
            for new in after.arms
            if (old := before.arm(new.arm))
        )

    def report(self, written: list[str]) -> RescoreResult:
        runs, measure = self.ledger.by_id, self.scoring.goal.deciding.measure
        return RescoreResult(
            goal=self.ledger.goal,
            scorer=self.scorer,
            written=written,
            moved=[
                Moved(
                    arm=record.arm,
                    run=record.derived.run,
                    pass_number=getattr(runs[record.derived.run].record, "pass_number", 1),
                    measure=measure,
                    before=record.before.measures.get(measure),
                    after=record.summary.measures.get(measure),
                    changed=record.changed,
                    warnings=rescore_warnings(record, measure),
                )
                for record in (each.record for each in self.drafts)
            ],
            unchanged=self.unchanged,
            skipped=sorted(set(self._expired).union(*self._skipped.values())),
            lacking=self.replies_lacking,
            held_back=self._held_back,
            agreement=self._agreement(),
            notes=[*self.notes(), *self._unmeasured_axes()],
        )

    def notes(self) -> list[Finding]:
        goal = self.scoring.goal
        words = {
            findings.NO_OUTPUTS: ("came with scores and no outputs", "import them with --output"),
            findings.NO_SCORER: ("have no scorer", f"name a `scorer` in {goal.path}"),
        }
        notes = list(dict.fromkeys([*self._dataset_notes, *self.scoring.executor.notes()]))
        for code, (cause, fix) in words.items():
            if arms := dict.fromkeys(self._skipped[code]):
                notes.append(Finding(code, f"skipped, as they {cause}: {listed(arms, 20)}", fix))
        if self._expired:
            message = f"skipped, as their text is erased: {listed(self._expired, 20)}"
            again = command("run", "--goal", goal.name, "--again")
            fix = f"their scores stand; for new ones, import them with --replace, or: {again}"
            notes.append(Finding(findings.TEXT_ERASED, message, fix))
        if self.lacking:
            replies = counted(self.replies_lacking, "reply is", "replies are")
            message = f"{replies} lacking for {listed(self.lacking)}"
            if self._held_back:
                message += f"; the judged scores of {listed(self._held_back)} stay as they are"
            scope = ("--goal", goal.name, *(("--round", self.round.name) if self.round else ()))
            fix = command("judge", *scope)
            if self._held_back and self.scoring.fetcher:
                fix += "; with --keep-going it stores the gaps"
            notes.append(Finding(findings.REPLIES_LACKING, message, fix))
        return notes

    def _with_text(self, runs: Iterable[Entry[Run]]) -> Iterator[Entry[Run]]:
        """Scoring the others would put gaps in place of their scores."""
        for run in runs:
            if run.has_expired and run.record.has_outputs:
                self._expired[run.record.arm] = None
            else:
                yield run

    def _agreement(self) -> dict[str, Agreement]:
        reader = Reader(self.scoring.project, self.scoring.goal)
        if not reader.given_labels.measures:
            return {}
        drafts = {each.record.derived.run: each for each in self.drafts}
        read = {run: scores_of(self.ledger, run) for run in self._scored}
        before = [reader.pass_of(run, scored) for run, scored in read.items()]
        after = [reader.pass_of(run, drafts.get(run.id, scored)) for run, scored in read.items()]
        return agreement_between(reader.given_labels, before, after)

    def _write_scoring_entry(self, chosen: Round, shifts: tuple[Shift, ...]) -> str | None:
        store, goal = self.scoring.project.store, self.ledger.goal
        # Re-scores that an interrupted command left without their entry get this one.
        entered = {each for entry in chosen.scorings for each in entry.record.written}
        written = tuple(
            each.id
            for each in store.ledger(goal).of(Rescore)
            if each.record.round_id == chosen.id and each.id not in entered
        )
        if not written and self.scorer in (None, chosen.scorer):
            return None
        record = RoundScoring(
            goal=goal,
            why=self.why,
            **round_fields(chosen),
            supersedes=tuple(entry.id for entry in chosen.scorings[-1:]),
            generation=1 + max((each.record.generation for each in chosen.scorings), default=0),
            scorer=self.scorer,
            written=written,
            shifts=shifts,
        )
        return store.add(draft(record, f"{store.folder}/{layout.folder_of(record)}")).path

    def _unmeasured_axes(self) -> Iterator[Finding]:
        """A view says this itself, but a re-score prints none."""
        goal = self.scoring.goal
        given = {name for each in self.drafts for name in each.record.summary.measures}
        for name in (axis.measure for axis in goal.axes if given):
            if name not in (*given, *USAGE_MEASURES):
                message = f"the scorer gives no `{name}`, which {goal.path} names as an axis"
                yield Finding(findings.UNKNOWN_MEASURE, message, hint(name, sorted(given)))

    def _is_judged_enough(self, run: Entry[Run], scores: Scores) -> bool:
        """A judged result is never replaced by a poorer one, unless `evh judge` is told to."""
        scoring, arm = self.scoring, run.record.arm
        if scoring.fetcher and scoring.keep_going:
            return True
        if error := judge_required_error(scoring.goal, arm, scores):
            raise error
        if not self._aside and is_poorer(scores.lacking, scores_of(self.ledger, run)):
            self._held_back += {arm}.difference(self._held_back)
            return False
        return True

    def _consider(self, run: Entry[Run], source: ScorerSource, scores: Scores) -> None:
        project, read = self.scoring.project, scores_of(self.ledger, run)
        record = Rescore(
            goal=run.record.goal,
            why=self.why,
            **round_fields(self.round),
            arm=run.record.arm,
            role="aside" if self._aside else "result",
            dataset=run.record.dataset,
            scorer=scores.scorer,
            reference=scores.reference,
            summary=scores.summary,
            evaluation_error=scores.evaluation_error,
            blobs=hashes_of(scores.blobs),
            dropped=run.record.dropped,
            derived=Derivation(run=run.id, scorer=source.id),
            before=Before(
                record=read.id,
                scorer=read.record.scorer_id,
                reference=read.record.reference,
                measures=read.record.summary.measures,
            ),
            changed=0,
        )
        if self._is_stored(run, record, scores.blobs["scores"], read):
            self.unchanged += 1
            return
        record = replace(
            record, changed=count_changed(read.heads("scores"), scores.blobs["scores"])
        )
        store = project.store
        if self.is_preview:  # Whole rows serve as they are, and no stored text has to be read.
            record = self.ledger.succeeding(record)
            folder = f"{store.folder}/{layout.folder_of(record, run.source)}"
            self.drafts.append(draft(record, folder, scores.blobs))
        else:
            aside = self._aside and f"{self._aside}/{run.source}/{record.goal}"
            self.drafts.append(store.draft(record, scores.blobs, run.source, aside=aside))

    def _is_stored(
        self, run: Entry[Run], record: Rescore, scores: list[bytes], read: Entry[Scored]
    ) -> bool:
        if self.ledger.diverged(subjects.rescore_of(record.derived.run, record.dataset)):
            return False  # A new record is what settles that.
        aside = [
            each
            for each in self._set_aside
            if isinstance(each.record, Rescore) and each.record.derived.run == record.derived.run
        ]
        stored = aside[-1] if aside else read
        if has_scores(stored, record, scores):
            return True
        # That a forgotten item can no longer be scored is no reason to move the numbers.
        if stored.record.scorer_id != record.scorer_id:
            return False
        others = ForgottenItems(self.ledger).other_scores(run, stored, record.reference)
        return others is not None and same_scores(others, scores)


def _rows_of(run: Entry[Run], outputs: Iterable[bytes], items: Collection[str]) -> Iterator[bytes]:
    """The blobs, with only these items' rows."""
    for blob in outputs:
        lines = zip(blob.splitlines(keepends=True), run.decode(blob, OutputHead), strict=True)
        yield b"".join(line for line, head in lines if head.id in items)
