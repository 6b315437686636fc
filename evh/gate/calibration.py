"""Whether a judge has been held against labels, for the gate."""

from collections.abc import Iterator

from evh import findings
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.warnings.divergence import divergence
from evh.findings import Finding
from evh.gate.carry_over import calibration_subject
from evh.phrases import command
from evh.records.ids import short
from evh.records.rows import ReplyRow
from evh.records.runs import Scored
from evh.records.steps import Calibration
from evh.store.entry import Entry


def calibration_findings(leaderboard: Leaderboard, min_kappa: float | None) -> Iterator[Finding]:
    """A calibration of the deciding measure will do, or one of each measure that was judged."""
    goal, ledger = leaderboard.reader.goal, leaderboard.reader.ledger
    for scorer, scored in _judged(leaderboard).items():
        decides = goal.deciding.measure
        judged = {row.measure for row in scored.head_rows("replies", ReplyRow)}
        judged &= scored.record.summary.measures.keys()
        if not judged or ledger.rivals(calibration_subject(ledger, scorer, decides)):
            judged = {decides}
        for measure in sorted(judged):
            subject = calibration_subject(ledger, scorer, measure)
            yield from filter(None, [divergence(ledger, subject)])
            found = ledger.current(subject, Calibration)
            fix = command(
                "calibrate", "--goal", goal.name, "--measure", measure, "--labels", "FILE"
            )
            what = f"{goal.name}: the judge's `{measure}` under scorer {short(scorer)}"
            if found is None:
                yield Finding(findings.UNCALIBRATED_JUDGE, f"{what} is not calibrated", fix)
            elif min_kappa is not None:
                kappa = found.record.kappa
                if kappa is None or kappa < min_kappa:
                    has = "no kappa" if kappa is None else f"a kappa of {kappa:.3f}"
                    message = f"{what} has {has}, and `min_kappa` is {min_kappa:g}"
                    yield Finding(findings.LOW_KAPPA, message, f"improve the judge, then: {fix}")


def _judged(leaderboard: Leaderboard) -> dict[str, Entry[Scored]]:
    """For each scorer that uses a judge, one record that it scored."""
    return {
        scorer.id: arm_scores.scored
        for arm_scores in leaderboard.arms.values()
        if (scorer := arm_scores.scored.record.scorer) and scorer.uses_judge
    }
