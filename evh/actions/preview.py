"""What a re-score would change: the same drafts, read by the same rule, and never written."""

from typing import NamedTuple

from msgspec import Struct

from evh.actions.rescore import Rescoring
from evh.actions.targets import runs_to_rescore
from evh.analysis.compare import Flip, flips
from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.reader import Reader
from evh.analysis.rounds import Round
from evh.analysis.view import View
from evh.changes.goal_file import RuleChange, rule_changes, with_committed_rules
from evh.findings import Finding
from evh.scoring.pipeline import Scoring


class Preview(Struct, kw_only=True):
    scorer: str | None
    before: View
    after: View
    changed: dict[str, list[Flip]]
    """For each arm, the items whose deciding measure would change."""
    rule_changes: list[RuleChange]
    """How the goal file differs from its committed version, which `before` is read with."""
    would_write: int
    notes: list[Finding]


class Previewed(NamedTuple):
    preview: Preview
    before: Leaderboard
    after: Leaderboard


def preview(scoring: Scoring, chosen: Round | None = None) -> Previewed:
    project, goal = scoring.project, scoring.goal
    runs = runs_to_rescore(project, goal, chosen=chosen)
    reader, committed = Reader(project, goal), with_committed_rules(project, goal)
    before = leaderboard_of(reader.using(goal=committed), chosen)  # While the worker starts.
    rescoring = Rescoring(scoring).plan(runs)
    after = leaderboard_of(reader.using(ledger=reader.ledger.including(rescoring.drafts)), chosen)
    measure = after.view.decides
    changed = {
        arm: flips(before.arms[arm].numbers.get(measure, {}), after.deciding_values(arm))
        for arm in (each.arm for each in after.view.arms)
        if arm in before.arms
    }
    reply = Preview(
        scorer=rescoring.scorer,
        before=before.view,
        after=after.view,
        changed=changed,
        rule_changes=rule_changes(committed, goal),
        would_write=len(rescoring.drafts),
        notes=rescoring.notes(),
    )
    return Previewed(reply, before, after)
