"""What a reader of a view must know before trusting its numbers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import Selection, with_repeats
from evh.analysis.view import ArmView
from evh.findings import Finding
from evh.phrases import command, counted, hint, listed
from evh.project.goals import Axis
from evh.records import subjects
from evh.records.base import Record
from evh.records.ids import short
from evh.records.rows import USAGE_MEASURES
from evh.records.runs import Rescore, Run
from evh.records.steps import Promotion, Retirement
from evh.stats import CLASS_AGGREGATES
from evh.store.ledger import Ledger

_ABOUT_ONE_CLASS = ("precision", "recall", "f1")


def scope_words(goal: str, selection: Selection) -> list[str]:
    """The flags that aim a command at this view."""
    return ["--goal", goal, *(("--round", selection.round.name) if selection.round else ())]


def scope_name(goal: str, selection: Selection) -> str:
    return f"{goal} {selection.round.name}" if selection.round else goal


def mixed(
    reader: Reader, selection: Selection, scored_arms: Sequence[ArmScores]
) -> Iterator[Finding]:
    """Arms that one file would score now, yet that were not scored alike."""
    goal = reader.goal.name
    groups: dict[str | None, list[ArmScores]] = defaultdict(list)
    for each in scored_arms:
        if each.scored.record.scorer:
            groups[reader.scorers.name_for(each.arm, each.run.record)].append(each)
    for file, group in groups.items():
        fix = command("rescore", *scope_words(goal, selection))
        if file is None:
            fix = f"name a `scorer` in {reader.goal.path}, then: {fix}"
        by_scorer = _arms_by(group, lambda each: short(each.scored.record.scorer_id or ""))
        if len(by_scorer) > 1:
            named = "; ".join(f"{scorer} ({listed(arms)})" for scorer, arms in by_scorer.items())
            message = (
                f"{scope_name(goal, selection)}: the arms carry {len(by_scorer)} scorers: {named}"
            )
            yield Finding(findings.MIXED_SCORERS, message, _for_arms_with_outputs(goal, group, fix))
        if len({each.scored.record.reference for each in group}) > 1:
            by_labels = _arms_by(group, lambda each: reader.labels(each.passes[0])[:8])
            if len(by_labels) > 1:
                named = "; ".join(
                    f"{labels} ({listed(arms)})" for labels, arms in by_labels.items()
                )
                message = (
                    f"{scope_name(goal, selection)}: the arms were scored against differing "
                    f"labels: {named}"
                )
                yield Finding(
                    findings.MIXED_REFERENCES, message, _for_arms_with_outputs(goal, group, fix)
                )


def divergence(ledger: Ledger, subject: subjects.Subject) -> Finding | None:
    rivals = ledger.diverged(subject)
    if not rivals:
        return None
    record = rivals[0].record
    match record:
        case Run():
            what = f"runs of {record.arm}"
        case Rescore():
            what = f"re-scores of {record.arm}'s run {short(record.derived.run)}"
        case _:
            what = f"{subject[0]} records" + (f" of {record.round}" if record.round else "")
    read = short(rivals[0].id)
    named = listed(f"{short(rival.id)} ({_gist(rival.record)})" for rival in rivals)
    message = (
        f"{ledger.goal}: {len(rivals)} {what} are current and disagree: {named}; {read} is read"
    )
    return Finding(findings.DIVERGED, message, command("resolve", "--keep", read))


def _gist(record: Record) -> str:
    """Enough of a rival to choose by."""
    match record:
        case Promotion():
            return record.arm
        case Retirement():
            return "retired" if record.retired else "brought back"
        case Rescore():
            return f"scorer {short(record.derived.scorer)}"
    return f"{record.at:%Y-%m-%d %H:%M} UTC"


def diverged(ledger: Ledger, selection: Selection) -> Iterator[Finding]:
    """The divergences that bear on this view."""
    runs = with_repeats(ledger, selection.first_passes)
    contested = [
        subjects.BASELINE,
        *(subjects.retirement_of(arm) for arm in [*selection.runs, *selection.retired]),
        *(subjects.rescore_of(run.id, run.record.dataset) for run in runs),
    ]
    for arm, run in selection.runs.items():
        subject = subjects.first_pass(arm, selection.dataset)
        rivals = [rival.record.round_id for rival in ledger.rivals(subject)]
        pinned = selection.round and run.record.round_id != selection.round.id
        if selection.round is None or (not pinned and rivals.count(selection.round.id) > 1):
            contested.append(subject)
    if selection.round:
        contested.append(subjects.close_of(selection.round.id))
    return filter(None, (divergence(ledger, subject) for subject in contested))


def about_axes(reader: Reader, selection: Selection, matrix: ScoreMatrix) -> Iterator[Finding]:
    goal = reader.goal
    for axis in goal.axes:
        if axis.limit == "baseline" and selection.baseline is None:
            message = (
                f"{goal.name}: {axis.measure} is limited by the baseline, but none is promoted"
            )
            yield Finding(
                findings.NO_BASELINE,
                message,
                command("promote", "--goal", goal.name, "--arm", "ARM"),
            )
        scored = [name for name in matrix.measures if name not in USAGE_MEASURES]
        has_classes = any(axis.measure in each.classes for each in matrix.arms)
        if axis.measure not in (*scored, *USAGE_MEASURES) and scored:
            message = f"{goal.name}: no arm has the measure `{axis.measure}` that {goal.path} names"
            yield Finding(findings.UNKNOWN_MEASURE, message, hint(axis.measure, matrix.measures))
        elif scored and axis.aggregate in CLASS_AGGREGATES and not has_classes:
            message = (
                f"{goal.name}: {axis.aggregate} needs classes, and `{axis.measure}` is a number"
            )
            yield Finding(
                findings.WRONG_AGGREGATE, message, "return evh.Classes(predicted, actual)"
            )
        elif has_classes and axis.aggregate in _ABOUT_ONE_CLASS:
            yield from _unknown_class(goal.name, axis, matrix)


def _unknown_class(goal: str, axis: Axis, matrix: ScoreMatrix) -> Iterator[Finding]:
    seen: set[str] = set()
    for arm_scores in matrix.arms:
        for pairs in arm_scores.classes.get(axis.measure, {}).values():
            seen.update(*pairs)
            if axis.positive in seen:
                return
    message = f"{goal}: no item of `{axis.measure}` has the `positive` class {axis.positive!r}"
    yield Finding(findings.UNKNOWN_CLASS, message, hint(axis.positive, sorted(seen)))


def about_gaps(goal: str, selection: Selection, arms: Sequence[ArmView]) -> Iterator[Finding]:
    """Everything that was not scored, left out or altered is counted where it can be seen."""
    scope, name = scope_words(goal, selection), scope_name(goal, selection)
    # A skipped judge has a note of its own, with the reason.
    flags = [{flag: n for flag, n in arm.flags.items() if flag != "judge_skipped"} for arm in arms]
    for kind, counts in ((findings.GAPS, [arm.gaps for arm in arms]), (findings.FLAGS, flags)):
        total = sum(map(Counter, counts), Counter[str]())
        if total:
            affected = [arm.arm for arm, count in zip(arms, counts, strict=True) if count]
            named = ", ".join(f"{count:,} {code}" for code, count in total.most_common())
            fix = command("show", *scope, "--arm", affected[0], "--gaps")
            yield Finding(kind, f"{name}: {kind} in {listed(affected)}: {named}", fix)
    if redacted := [arm for arm in arms if arm.redacted]:
        outputs = counted(sum(arm.redacted for arm in redacted), "output")
        message = (
            f"{name}: redaction changed {outputs} of {listed(a.arm for a in redacted)}, which can "
            "change a score"
        )
        yield Finding(
            findings.REDACTED, message, command("show", *scope, "--arm", redacted[0].arm, "--wrong")
        )
    if shrunk := [arm for arm in arms if arm.left_dataset]:
        items = counted(max(arm.left_dataset for arm in shrunk), "item")
        message = (
            f"{name}: left out {items} that the dataset no longer has, of "
            f"{listed(a.arm for a in shrunk)}"
        )
        yield Finding(
            findings.ITEMS_LEFT_OUT, message, "none is needed, unless they left by mistake"
        )
    if behind := [arm for arm in arms if arm.passes_left_out]:
        repeats = counted(sum(arm.passes_left_out for arm in behind), "repeat")
        message = (
            f"{name}: left out {repeats} of {listed(a.arm for a in behind)}, scored with another "
            "scorer or other labels"
        )
        yield Finding(findings.REPEATS_LEFT_OUT, message, command("rescore", *scope))


def _arms_by(group: Iterable[ArmScores], key: Callable[[ArmScores], str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for each in group:
        found[key(each)].append(each.arm)
    return found


def _for_arms_with_outputs(goal: str, group: Iterable[ArmScores], fix: str) -> str:
    bare = [each.arm for each in group if not each.run.record.has_outputs]
    if not bare:
        return fix
    return f"{listed(bare)} came without outputs; import again with --replace, or: " + command(
        "retire", "--goal", goal, "--arm", bare[0], "--why", "It cannot be re-scored"
    )
