"""Signs that a scorer gave numbers without really scoring."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evh import findings
from evh.analysis.arm_scores import ArmScores, Pass
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import Selection
from evh.analysis.warnings.measures import warn
from evh.analysis.warnings.scope import scope_name, scope_words
from evh.findings import Finding
from evh.phrases import command, counted, listed
from evh.project.goals import Goal
from evh.project.rubrics import PASSED
from evh.records.rows import USAGE_MEASURES, ScoreRow
from evh.records.text import StoredOutput, output_digest
from evh.store.entry import DamagedError


def scorer_faults(reader: Reader, selection: Selection, matrix: ScoreMatrix) -> Iterator[Finding]:
    """Also warns on each measure that never varies."""
    goal, arms = reader.goal, matrix.arms
    name, scope = scope_name(goal.name, selection), scope_words(goal.name, selection)
    if dataset := arms and reader.dataset(selection.dataset):
        yield from dataset.notes
    scorers = filter(None, (each.scored.record.scorer for each in arms))
    for warning in dict.fromkeys(said for scorer in scorers for said in scorer.warnings):
        yield Finding(findings.SCORER_WARNING, f"{name}: {warning}", f"edit {goal.path}")
    yield from _judge_skips(name, scope, arms)
    flat = {
        measure: value
        for measure in matrix.measures
        if (value := _only_value(arms, measure)) is not None
        and _is_suspect(goal, arms, measure, value)
    }
    if flat and _outputs_differ(arms):
        for each in arms:
            warn(each, findings.SAME_SCORE, "the same on every item", flat)
        said = listed(f"`{measure}` is {value:g}" for measure, value in flat.items())
        message = f"{name}: {said} for every item of every arm, though the outputs differ"
        yield Finding(
            findings.SAME_SCORE,
            message,
            command("show", *scope, "--item", next(iter(matrix.inputs))),
        )


def _judge_skips(name: str, scope: list[str], arms: Sequence[ArmScores]) -> Iterator[Finding]:
    passes = (each for arm_scores in arms for each in arm_scores.passes)
    skipped = [
        row.diagnostics
        for each in passes
        if "judge_skipped" in each.summary.flags
        for row in _rows_with_any_reasons(each)
        if row.diagnostics and row.diagnostics.get("judge_skipped")
    ]
    counts = Counter(facts.get("judge_skip_code") for facts in skipped)
    reasons = {
        facts.get("judge_skip_code"): facts.get("judge_skip_reason") for facts in reversed(skipped)
    }
    causes = "; ".join(
        f"{count:,} {code}" + (f" ({reasons[code]})" if reasons[code] else "")
        for code, count in counts.items()
    )
    fix = command("judge", *scope)
    if counts.keys() == {"unparseable"}:  # The same prompt would only get the stored reply again.
        fix = f"change the judge's prompt or parameters, then: {fix}"
    if skipped:
        message = f"{name}: the judge skipped {counted(len(skipped), 'output')}: {causes}"
        yield Finding(findings.JUDGE_SKIPPED, message, fix)


def _rows_with_any_reasons(read: Pass) -> Iterable[ScoreRow]:
    """Reasons are text, which a view must be able to do without."""
    try:
        return read.shown_rows
    except DamagedError:
        return (row for row in read.scored.head_rows("scores", ScoreRow) if row.id in read.inputs)


def _only_value(arms: Sequence[ArmScores], measure: str) -> float | None:
    seen: set[float] = set()
    count = 0
    for each in arms if measure not in (*USAGE_MEASURES, PASSED) else ():
        column = each.numbers.get(measure, {})
        seen.update(column.values())
        count += len(column)
        if len(seen) > 1:
            return None
    return seen.pop() if count > 1 else None


def _is_suspect(goal: Goal, arms: Sequence[ArmScores], measure: str, value: float) -> bool:
    """Whether a constant value is suspect. A yes or no is so only as an axis's worst value."""
    scorers = filter(None, (each.scored.record.scorer for each in arms))
    graded = {"graders.weighing", "graders.speed", "graders.similarity"}
    if value not in (0, 1) or any(
        s.uses_judge or graded & set(s.settings.get("graders", ())) for s in scorers
    ):
        return True
    return any(axis.measure == measure and value == (axis.sign < 0) for axis in goal.axes)


def _outputs_differ(arms: Sequence[ArmScores]) -> bool:
    seen = set()
    for each in arms:
        rows = each.run.head_rows("outputs", StoredOutput) if each.run.record.outputs else ()
        for row in rows:
            if not row.error and (digest := output_digest(row)):
                seen.add(digest)
            if len(seen) > 1:
                return True
    return False
