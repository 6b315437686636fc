"""Whether replies that a grader could not read, and so scored 0, explain why an arm trails."""

from collections.abc import Iterator, Sequence

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.selection import Selection
from evh.analysis.warnings.measures import flagged
from evh.analysis.warnings.scope import scope_name, scope_words
from evh.findings import Finding
from evh.phrases import command, counted
from evh.project.goals import Goal
from evh.records.rows import USAGE_MEASURES

_FLAG = "unreadable"
_MOST_NAMED = 3


def unreadable_replies(
    goal: Goal, selection: Selection, arms: Sequence[ArmScores]
) -> Iterator[Finding]:
    """Each arm is held against the first of `arms` whose lead its unreadable replies explain."""
    axis = goal.deciding
    if axis.sign < 0 or axis.measure in USAGE_MEASURES:
        return
    explained = {}
    for behind in (arm for arm in arms if flagged(arm, _FLAG)):
        gaps = (_explained_gap(behind, ahead, axis.measure) for ahead in arms)
        if said := next(filter(None, gaps), None):
            explained[behind.arm] = said
    if explained:
        named, more = list(explained.values())[:_MOST_NAMED], len(explained) - _MOST_NAMED
        named += [f"and likewise for {counted(more, 'more arm')}"] if more > 0 else []
        show = command(
            "show", *scope_words(goal.name, selection), "--arm", next(iter(explained)), "--gaps"
        )
        yield Finding(
            findings.UNREADABLE_REPLIES,
            f"{scope_name(goal.name, selection)}: {'; '.join(named)}",
            f"ask for the answer in a fixed form, or change the grader; to read them: {show}",
        )


def _explained_gap(behind: ArmScores, ahead: ArmScores, measure: str) -> str | None:
    mine, theirs = (arm.numbers.get(measure, {}) for arm in (behind, ahead))
    shared = mine.keys() & theirs.keys()
    gap = sum(theirs[item] - mine[item] for item in shared)
    replies = sum(
        each.numbers.get(measure, {}).get(item) == 0  # The flag may come from another measure.
        for each in behind.passes
        for item in shared.intersection(each.flags.get(_FLAG, ()))
    )
    at_best = replies / len(behind.passes)  # What the arm would gain if they were all right.
    if gap < 1e-9 or at_best < gap / 2:
        return None
    return (
        f"{counted(replies, 'unreadable reply', 'unreadable replies')} of {behind.arm} could "
        f"explain {'all' if at_best >= gap - 1e-9 else 'half or more'} of its gap to {ahead.arm}"
    )
