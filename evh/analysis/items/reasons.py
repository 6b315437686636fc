"""The reasons that scorers gave, for the items that flipped and for an export."""

from evh.analysis.arm_scores import Pass
from evh.records.rows import ScoreRow


def explained_measures(one: Pass) -> set[str]:
    rows = one.scored.rows("scores", ScoreRow) if _may_have_reasons(one) else ()
    return {name for row in rows for name in row.why or ()}


def _may_have_reasons(one: Pass) -> bool:
    """A preview's drafts hold whole rows."""
    if text := one.scored.record.text:
        return bool(text.reasons)
    return any(b'"why":' in blob for blob in one.scored.heads("scores"))
