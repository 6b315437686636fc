"""Scores a triage decision: a miss on a real problem, or a false alarm on noise."""


def score(item, output):
    decision = (output["decision"] or "").lower()
    if item.expected == "noise":
        return {"false_alarm": decision == "escalate"}
    return {"miss": decision == "dismiss"}
