"""Adds up points for and against an alert. Close to its cut-off it may decline to decide."""

import random


def points(alert):
    return (
        (4 - alert["severity"])
        + alert["customer_facing"]
        + (alert["minutes"] >= 10)
        + (alert["times_threshold"] >= 2)
        - 2 * (alert["fired_last_week"] >= 6)
        - 3 * alert["in_maintenance"]
        - 3 * (alert["env"] != "prod")
    )


def run(item, config):
    # `jitter` stands for a signal that is read live, and so differs from one pass to the next.
    lead = points(item.input) + random.gauss(0, config.get("jitter", 0)) - config["cut_off"]
    if abs(lead) < config.get("unsure_within", 0):
        return {"decision": None}
    return {"decision": "escalate" if lead > 0 else "dismiss"}
