"""What a re-score would change: the same drafts, read by the same rule, and never written."""

from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple

from msgspec import UNSET, Struct, UnsetType

from evh.actions.options import ScoringOptions
from evh.actions.rescore import runs_to_rescore
from evh.actions.rescore_plan import RescorePlan
from evh.analysis.agreement import Agreement
from evh.analysis.compare import Flip, flips
from evh.analysis.goal_choice import choose_goal, choose_goal_or_suite
from evh.analysis.items.reasons import with_reasons
from evh.analysis.leaderboard import Leaderboard, agreement_of, leaderboard_of
from evh.analysis.lookup import round_named
from evh.analysis.movement import Movement, movement
from evh.analysis.reader import Reader
from evh.analysis.rounds import Round
from evh.analysis.view import View
from evh.changes.goal_file import RuleChange, rule_changes, with_committed_rules
from evh.findings import Finding
from evh.project.goals import Goal
from evh.project.project import Project
from evh.scoring.pipeline import Scoring


@dataclass(kw_only=True)
class PreviewOptions(ScoringOptions):
    goal: str | None = None
    round: str | None = None
    scorer: str | PathLike[str] | None = None
    """To try in place of the goal's: a path from the root, or `builtin:NAME`."""


class Preview(Struct, kw_only=True):
    scorer: str | None
    before: View
    after: View
    changed: dict[str, list[Flip]]
    """For each arm, the items whose deciding measure would change."""
    movements: dict[str, Movement | None]
    """For each arm, what to make of the change in that measure."""
    rule_changes: list[RuleChange]
    """How the goal file differs from its committed version, which `before` is read with."""
    agreement: dict[str, Agreement]
    """For each measure that has labels, how many of them the scorer agrees with."""
    would_write: int
    notes: list[Finding]
    parts: "list[Preview] | UnsetType" = UNSET
    """Of a suite. The rest is about its score."""


class Previewed(NamedTuple):
    """A preview with the items behind its two views, for a page."""

    preview: Preview
    before: Leaderboard
    after: Leaderboard


class SuitePreviewed(NamedTuple):
    preview: Preview
    parts: list[Previewed]


def preview(project: Project, options: PreviewOptions) -> Previewed | SuitePreviewed:
    choose = choose_goal_or_suite if options.scorer is None else choose_goal
    goal = choose(project, options.goal, round_name=options.round)
    if not isinstance(goal, Goal):
        from evh.actions.suites import preview_suite

        return preview_suite(project, goal, options)
    if options.scorer is not None:
        from evh.actions.importing.goal import scored_by, scorer_named

        goal = scored_by(goal, scorer_named(project, options.scorer, project.root))
    with options.scoring(project, goal) as scoring:
        return preview_goal(scoring, round_named(project.store.ledger(goal.name), options.round))


def preview_goal(scoring: Scoring, chosen: Round | None) -> Previewed:
    project, goal = scoring.project, scoring.goal
    runs = runs_to_rescore(project, goal, chosen=chosen)
    reader, committed = Reader(project, goal), with_committed_rules(project, goal)
    before = leaderboard_of(reader.using(goal=committed), chosen)  # While the worker starts.
    plan = RescorePlan(scoring, is_preview=True).add(runs)
    after = leaderboard_of(reader.using(ledger=reader.ledger.including(plan.drafts)), chosen)
    measure = after.view.axes[0].measure
    changed = {
        arm: with_reasons(
            flips(before.arms[arm].numbers.get(measure, {}), after.deciding_values(arm)),
            before.arms[arm],
            after.arms[arm],
            measure,
        )
        for arm in (each.arm for each in after.view.arms)
        if arm in before.arms
    }
    reply = Preview(
        scorer=plan.scorer,
        before=before.view,
        after=after.view,
        changed=changed,
        movements={arm: _movement(arm, before, after) for arm in changed},
        rule_changes=rule_changes(committed, goal),
        agreement=agreement_of(before, after),
        would_write=len(plan.drafts),
        notes=plan.notes(),
    )
    return Previewed(reply, before, after)


def _movement(arm: str, before: Leaderboard, after: Leaderboard) -> Movement | None:
    axis, views = after.reader.goal.deciding, (before.view.arm(arm), after.view.arm(arm))
    was, now = (view.measures.get(axis.key) if view else None for view in views)
    if was is None or now is None:
        return None
    return movement(before.arms[arm], after.arms[arm], was, now, axis, axis.sign)
