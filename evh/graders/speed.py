"""The grader of how long an answer took."""

from typing import Any

from evh.graders.context import Context, NoEvidence, grader
from evh.project.items import Item
from evh.project.scorer_settings import USUAL_BAND
from evh.records.rows import Call


@grader
def efficiency(context: Context, item: Item, output: Any, call: Call) -> float:
    """1 up to the goal's `good_seconds`, falling in a straight line to 0 at `bad_seconds`."""
    if call.seconds is None:
        raise NoEvidence("no_duration", "the run does not say how long this item took")
    good, bad = context.grading.band or USUAL_BAND
    context.explain(f"took {call.seconds:.3g} s, where {good:g} s is good and {bad:g} s is bad")
    if call.seconds >= bad:
        context.facts["too_slow"] = True
    return min(1, max(0, (bad - call.seconds) / (bad - good)))
