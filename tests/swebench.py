"""SWE-bench Verified from the public data: 134 arms by 500 items."""

import csv
from collections import defaultdict

from sandbox import SHARED_DATA

TABLE = SHARED_DATA / "swebench/resolved.csv"
LEADER = "20251205_sonar-foundation-agent_claude-opus-4-5"


def resolved():
    """`{arm: {item: 0 or 1}}`, with the items in one order."""
    scores = defaultdict(dict)
    for arm, item, value in sorted(list(csv.reader(TABLE.read_text().splitlines()))[1:]):
        scores[arm][item] = int(value)
    return dict(scores)


def repository(item):
    return item.partition("__")[0]
