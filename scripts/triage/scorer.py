"""Scores a triage decision: a miss on a real problem, or a false alarm on noise."""

ESCALATES = {"escalate", "page"}
DISMISSES = {"dismiss", "snooze"}


def score(item, output):
    decision = (output["decision"] or "").lower()
    # No decision is wrong either way: a problem waits, and someone has to look at the noise.
    if item.expected == "noise":
        return {"false_alarm": decision not in DISMISSES}
    return {"miss": decision not in ESCALATES}
