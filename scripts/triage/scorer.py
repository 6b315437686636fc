"""Scores a triage decision: a miss on a real problem, or a false alarm on noise."""

ESCALATES = {"escalate", "page"}
DISMISSES = {"dismiss", "snooze"}


def score(item, output):
    decision = (output["decision"] or "").lower()
    if item.expected == "noise":
        return {"false_alarm": decision in ESCALATES}
    return {"miss": decision in DISMISSES}
