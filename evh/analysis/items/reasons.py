"""The reasons that scorers gave, for the items that flipped and for an export."""

from collections.abc import Collection
from contextlib import suppress

from evh.analysis.arm_scores import ArmScores, Pass
from evh.analysis.compare import Flip
from evh.errors import EvhError
from evh.records.rows import ScoreRow


def with_reasons(
    flips: list[Flip], before: ArmScores, after: ArmScores, measure: str
) -> list[Flip]:
    """Of several passes, each side quotes the one that best shows the change."""
    if not flips:
        return flips
    items = {flip.id for flip in flips}
    old, new = (_reasons(side, measure, items) for side in (before, after))
    for flip in flips if old or new else ():
        was, now = (min, max) if (flip.after or 0) > (flip.before or 0) else (max, min)
        flip.why_before = was(old[flip.id])[1] or None if flip.id in old else None
        flip.why = now(new[flip.id])[1] or None if flip.id in new else None
    return flips


def explained_measures(one: Pass) -> set[str]:
    rows = one.scored.rows("scores", ScoreRow) if _may_have_reasons(one) else ()
    return {name for row in rows for name in row.why or ()}


def _reasons(
    arm: ArmScores, measure: str, items: Collection[str]
) -> dict[str, list[tuple[float, str]]]:
    """For each item, the value and the reason in each pass."""
    found: dict[str, list[tuple[float, str]]] = {}
    with suppress(EvhError):  # The numbers stand without their text.
        for each in filter(_may_have_reasons, arm.passes):
            values = each.numbers.get(measure, {})
            for row in each.scored.rows("scores", ScoreRow):
                if row.id in items and row.id in values:
                    failure = "the call failed" if row.status == "error" else ""
                    why = (row.why or {}).get(measure, failure)
                    found.setdefault(row.id, []).append((values[row.id], why))
    return found


def _may_have_reasons(one: Pass) -> bool:
    """A preview's drafts hold whole rows."""
    if text := one.scored.record.text:
        return bool(text.reasons)
    return any(b'"why":' in blob for blob in one.scored.heads("scores"))
