"""Signs that a scorer gave numbers without really scoring."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import UNSET

from evh.analysis.arm_scores import Reading
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import Panel
from evh.analysis.selection import Selection
from evh.analysis.warnings.comparability import scope_name, scope_words
from evh.findings import Finding
from evh.phrases import command, counted, listed
from evh.project.goals import Goal
from evh.project.rubrics import PASSED
from evh.records.ids import digest
from evh.records.rows import USAGE_MEASURES, OutputRow


def alarms(reader: Reader, selection: Selection, panel: Panel) -> Iterator[Finding]:
    goal, readings = reader.goal, panel.readings
    name, scope = scope_name(goal.name, selection), scope_words(goal.name, selection)
    if dataset := readings and reader.dataset(selection.dataset):
        yield from dataset.notes
    scorers = filter(None, (each.scored.record.scorer for each in readings))
    for warning in dict.fromkeys(said for scorer in scorers for said in scorer.warnings):
        yield Finding("scorer-warning", f"{name}: {warning}", f"edit {goal.path}")
    yield from _judge_skips(name, scope, readings)
    flat = {
        measure: value
        for measure in panel.measures
        if (value := _only_value(readings, measure)) is not None
        and _is_suspect(goal, readings, measure, value)
    }
    if flat and _outputs_differ(readings):
        said = listed(f"`{measure}` is {value:g}" for measure, value in flat.items())
        message = f"{name}: {said} for every item of every arm, though the outputs differ"
        yield Finding(
            "same-score", message, command("show", *scope, "--item", next(iter(panel.inputs)))
        )


def _judge_skips(name: str, scope: list[str], readings: Sequence[Reading]) -> Iterator[Finding]:
    passes = (each for reading in readings for each in reading.passes)
    skipped = [
        row.diagnostics
        for each in passes
        if "judge_skipped" in each.scored.record.summary.flags
        for row in each.rows
        if row.diagnostics and row.diagnostics.get("judge_skipped")
    ]
    counts = Counter(facts.get("judge_skip_code") for facts in skipped)
    reasons = {
        facts.get("judge_skip_code"): facts.get("judge_skip_reason") for facts in reversed(skipped)
    }
    causes = "; ".join(f"{count:,} {code} ({reasons[code]})" for code, count in counts.items())
    fix = command("judge", *scope)
    if counts.keys() == {"unparseable"}:  # The same prompt would only get the stored reply again.
        fix = f"change the judge's prompt or parameters, then: {fix}"
    if skipped:
        message = f"{name}: the judge skipped {counted(len(skipped), 'output')}: {causes}"
        yield Finding("judge-skipped", message, fix)


def _only_value(readings: Sequence[Reading], measure: str) -> float | None:
    seen: set[float] = set()
    count = 0
    for each in readings if measure not in (*USAGE_MEASURES, PASSED) else ():
        column = each.numbers.get(measure, {})
        seen.update(column.values())
        count += len(column)
        if len(seen) > 1:
            return None
    return seen.pop() if count > 1 else None


def _is_suspect(goal: Goal, readings: Sequence[Reading], measure: str, value: float) -> bool:
    """A plain yes or no may well be the same throughout, unless it is an axis's worst."""
    scorers = filter(None, (each.scored.record.scorer for each in readings))
    graded = {"graders.weighing", "graders.speed", "graders.similarity"}
    if value not in (0, 1) or any(
        s.uses_judge or graded & set(s.settings.get("graders", ())) for s in scorers
    ):
        return True
    return any(axis.measure == measure and value == (axis.sign < 0) for axis in goal.axes)


def _outputs_differ(readings: Sequence[Reading]) -> bool:
    seen = set()
    for each in readings:
        for row in each.run.rows("outputs", OutputRow) if each.run.record.outputs else ():
            if not row.error and row.output is not UNSET:
                seen.add(digest(row.output))
            if len(seen) > 1:
                return True
    return False
