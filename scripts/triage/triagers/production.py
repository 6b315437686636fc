"""The rule in production: severe or long-lasting alerts from production, outside maintenance."""


def run(item, config):
    alert = item.input
    watched = alert["env"] == "prod" and not alert["in_maintenance"]
    serious = alert["severity"] == 1 or (alert["severity"] == 2 and alert["minutes"] >= 10)
    return {"decision": "ESCALATE" if watched and serious else "DISMISS"}
