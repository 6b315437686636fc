"""Escalates when one field of the alert lies within bounds. With no bounds, always."""

import math


def run(item, config):
    value = item.input[config.get("field", "severity")]
    within = config.get("at_least", -math.inf) <= value <= config.get("at_most", math.inf)
    return {"decision": "escalate" if within else "dismiss"}
