"""Reads only the alert's text. It speaks the pager's language: page or snooze."""

ALARMING = ("fail", "down", "timing out", "time out", "error", "exhausted", "crash", "drop", "5xx")
CALMING = ("planned", "scheduled", "announced", "recovered", "completed", "during", "briefly")


def run(item, config):
    text = item.input["text"].lower()
    alarming = any(word in text for word in ALARMING) or config.get("unless_calming", False)
    calming = config.get("calming", False) and any(word in text for word in CALMING)
    return {"decision": "page" if alarming and not calming else "snooze"}
