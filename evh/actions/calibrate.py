"""`evh calibrate`: how well a measure agrees with labels, recorded for the scorer's id."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from evh import findings
from evh.actions.transaction import Options, Transaction
from evh.analysis.agreement import Raters, raters_of, value_of
from evh.analysis.arm_scores import ArmScores
from evh.analysis.goal_choice import choose_goal
from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.lookup import round_named
from evh.analysis.reader import Reader
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command, counted, hint, listed
from evh.project.labels import NO, YES, LabelRow, plain_class, read_labels
from evh.project.project import Project
from evh.records import subjects
from evh.records.ids import hash_value
from evh.records.steps import Calibration
from evh.stats.agreement import agreement
from evh.tables import composed, spelled_as


@dataclass(kw_only=True)
class CalibrateOptions(Options):
    measure: str
    labels: Path | None = None
    """Left out: the stored labels."""
    goal: str | None = None
    round: str | None = None
    arm: str | None = None
    id_field: str = "id"
    label_field: str = "label"
    threshold: float = 0.5
    positive: str | None = None


class Disagreement(Struct):
    id: str
    arm: str
    label: str
    verdict: str
    value: float | str


class CalibrateResult(Struct, kw_only=True):
    goal: str
    measure: str
    scorer: str
    n: int
    """Labelled outputs that have a verdict. The figures are over these."""
    agreed: int
    agreement: float | None
    kappa: float | None
    true_positive_rate: float | None
    true_negative_rate: float | None
    positive: str
    threshold: float | None
    no_verdict: int
    no_verdict_share: float
    disagreements: list[Disagreement]
    picked: int = 0
    """Stored labels of outputs that were not drawn at random."""
    raters: list[Raters] = []
    written: list[str]
    notes: list[Finding]
    commit: str | None = None


def calibrate(project: Project, options: CalibrateOptions) -> CalibrateResult:
    transaction = Transaction(project, options)
    goal = choose_goal(project, options.goal, arm=options.arm, round_name=options.round)
    file = options.labels
    rows = read_labels(file, options.id_field, options.label_field) if file else []
    with transaction.lock_store():
        chosen = round_named(project.store.ledger(goal.name).sound(), options.round)
        leaderboard = leaderboard_of(Reader(project, goal), chosen)
        check = _LabelCheck(
            leaderboard, options.measure, options.arm, options.threshold, options.positive
        )
        result = check.against_file(rows, file) if file else check.against_stored()
    return transaction.finish(result)


@dataclass
class _LabelCheck:
    """Compares a measure's values with labels of the same outputs."""

    leaderboard: Leaderboard
    measure: str
    arm: str | None = None
    threshold: float = 0.5
    positive: str | None = None

    def against_stored(self) -> CalibrateResult:
        """A label counts once, however many arms gave its output."""
        reader, arms = self.leaderboard.reader, self.leaderboard.arms
        if reader.damaged_labels:
            raise EvhError.of(reader.damaged_labels[0])
        only = self._scores_for(LabelRow("", None, "")) if self.arm else None
        found = {
            label: scores
            for scores in ([only] if only else reversed(arms.values()))
            for item, labels in reader.given_labels.on(scores.passes[0].calls, self.measure).items()
            if item in scores.inputs
            for label in labels
        }
        if not found:
            self._check_measure()
            goal = reader.goal.name
            message = f"no output of the chosen arms of {goal} has a label for `{self.measure}`"
            review = command("review", "--goal", goal, "--measure", self.measure)
            raise EvhError(findings.NO_LABELS, message, f"give --labels FILE, or first: {review}")
        joined = [
            (LabelRow(label.id, scores.arm, plain_class(str(label.value))), scores)
            for label, scores in found.items()
        ]
        result = self._against(joined, "stored labels")
        result.picked = sum(not label.random for label in found)
        result.raters = list(raters_of(found))
        return result

    def against_file(self, labels: Sequence[LabelRow], file: Path) -> CalibrateResult:
        goal = self.leaderboard.reader.goal.name
        ids = {
            arm: {composed(item): item for item in scores.inputs}
            for arm, scores in self.leaderboard.arms.items()
        }
        labelled = [
            (label._replace(item=ids[scores.arm].get(label.item, label.item)), scores)
            for label in labels
            if (scores := self._scores_for(label))
        ]
        joined = [
            (label, arm_scores) for label, arm_scores in labelled if label.item in arm_scores.inputs
        ]
        if not joined:
            message = f"{file} labels no item of the chosen arms of {goal}"
            raise EvhError(
                findings.NO_SHARED_ITEMS, message, "give it the dataset's ids, or use --id FIELD"
            )
        result = self._against(joined, file.name)
        if strays := len(labelled) - len(joined):
            message = f"left out {counted(strays, 'label')} of items that no run has"
            result.notes.append(Finding(findings.UNKNOWN_ITEM, message, f"check the ids in {file}"))
        return result

    def _against(
        self, joined: Sequence[tuple[LabelRow, ArmScores]], source: str
    ) -> CalibrateResult:
        store, goal = self.leaderboard.reader.project.store, self.leaderboard.reader.goal.name
        scorer = self._one_scorer([arm_scores for _, arm_scores in joined])
        values = [
            (label, arm_scores.arm, value_of(arm_scores.passes[0], self.measure, label.item))
            for label, arm_scores in joined
        ]
        scored = [(label, arm, value) for label, arm, value in values if value is not None]
        pairs, positive, threshold = self._pairs(
            [(value, label.value) for label, _, value in scored]
        )
        record = Calibration(
            goal=goal,
            scorer=scorer,
            measure=self.measure,
            labels=source,
            labels_digest=hash_value(
                sorted((label.item, r.arm, label.value) for label, r in joined)
            ),
            threshold=threshold,
            positive=positive,
            n=len(pairs),
            no_verdict=len(values) - len(pairs),
            **agreement(pairs, positive)._asdict(),
        )
        rivals = store.ledger(goal).rivals(subjects.calibration_of(scorer, self.measure))
        is_known = [subjects.content_of(each.record) for each in rivals] == [
            subjects.content_of(record)
        ]
        return CalibrateResult(
            goal=goal,
            measure=self.measure,
            scorer=scorer,
            n=record.n,
            agreed=sum(verdict == label for verdict, label in pairs),
            **agreement(pairs, positive)._asdict(),
            positive=positive,
            threshold=threshold,
            no_verdict=record.no_verdict,
            no_verdict_share=record.no_verdict / len(values),
            disagreements=[
                Disagreement(label.item, arm, label.value, verdict, value)
                for (label, arm, value), (verdict, meant) in zip(scored, pairs, strict=True)
                if verdict != meant
            ],
            written=[] if is_known else [store.add(store.draft(record)).path],
            notes=[n for n in self.leaderboard.view.notes if n.code == findings.STALE],
        )

    def _scores_for(self, label: LabelRow) -> ArmScores | None:
        arms, arm = self.leaderboard.arms, label.arm or self.arm
        if self.arm and composed(self.arm) != composed(arm or ""):
            return None
        arm = arm and spelled_as(arm, arms)
        if arm is None and len(arms) != 1:
            message = (
                f"a label is about one arm's output, and there are {counted(len(arms), 'arm')}"
            )
            raise EvhError(findings.USAGE, message, "add --arm ARM, or give the file a field `arm`")
        if arm is not None and arm not in arms:
            raise EvhError(
                findings.UNKNOWN_ARM, f"there is no run of an arm {arm!r}", hint(arm, arms)
            )
        return arms[arm or next(iter(arms))]

    def _check_measure(self) -> None:
        measures, goal = self.leaderboard.matrix.measures, self.leaderboard.view.goal
        if self.measure not in measures:
            message = f"no arm of {goal} has the measure `{self.measure}`"
            raise EvhError(findings.UNKNOWN_MEASURE, message, hint(self.measure, measures))

    def _one_scorer(self, arms: Sequence[ArmScores]) -> str:
        self._check_measure()
        scorers = {each.scored.record.scorer_id for each in arms}
        if len(scorers) > 1 or not (scorer := scorers.pop()):
            message = "the labelled arms were not scored by one scorer"
            goal = self.leaderboard.view.goal
            raise EvhError(findings.MIXED_SCORERS, message, command("rescore", "--goal", goal))
        return scorer

    def _pairs(
        self, given: list[tuple[float | str, str]]
    ) -> tuple[list[tuple[str, str]], str, float | None]:
        """Each verdict with its label, the positive class, and the threshold if one applied."""
        labels = {label for _, label in given}
        classes = [(plain_class(str(value)), label) for value, label in given]
        positive = self.positive and plain_class(self.positive)
        if positive and positive not in labels:
            raise EvhError(
                findings.USAGE, f"no label is {positive!r}", hint(positive, sorted(labels))
            )
        is_share = all(_is_share(label) for label in labels)
        numbers = [(value, label) for value, label in given if not isinstance(value, str)]
        if len(numbers) < len(given) or (
            not is_share and {value for value, _ in classes} <= labels
        ):
            if labels <= {YES, NO, "1", "0"}:
                spelt = {"1": YES, "0": NO}
                return (
                    [(spelt.get(v, v), spelt.get(c, c)) for v, c in classes],
                    spelt.get(positive or "", positive or YES),
                    None,
                )
            return classes, positive or min(labels), None
        if not (positive or is_share):
            message = f"the labels are {listed(sorted(labels))}, and `{self.measure}` is a number"
            raise EvhError(
                findings.USAGE, message, "say which label a high number means: --positive LABEL"
            )

        def says_yes(label: str) -> bool:
            if positive or label in (YES, NO):
                return label == (positive or YES)
            return float(label) >= self.threshold

        words = {True: YES, False: NO}
        pairs = [
            (words[value >= self.threshold], words[says_yes(label)]) for value, label in numbers
        ]
        return pairs, YES, self.threshold


def _is_share(label: str) -> bool:
    try:
        return label in (YES, NO) or 0 <= float(label) <= 1
    except ValueError:
        return False
