"""What went wrong in an arm's scoring, with the reasons that the rows give."""

from collections import Counter, defaultdict

from msgspec import Struct

from evh.analysis.arm_scores import Reading
from evh.records.rows import FLAGS, ScoreRow


class Caution(Struct, kw_only=True):
    code: str
    """A gap's code, or a flag."""
    items: int
    reasons: list[str]
    """The commonest first."""


def troubles_of(row: ScoreRow) -> dict[str, str]:
    """Each gap and flag of a row, with its reason where it has one."""
    facts = row.diagnostics or {}
    found = {gap.code: gap.reason for gap in row.every_gap}
    flags = {name: facts[name] for name in FLAGS if facts.get(name)}
    found = {name: "" if fact is True else str(fact) for name, fact in flags.items()} | found
    if facts.get("judge_skipped"):
        # The skip and the gap that it leaves are one trouble.
        code = str(facts.get("judge_skip_code", ""))
        reason = facts.get("judge_skip_reason") or found.get(code, "")
        if code not in ("golden_output_error", "rehydration_error"):
            found.pop(code, None)
        found["judge_skipped"] = ": ".join(filter(None, (code, str(reason))))
    return found


def troubled_rows(reading: Reading) -> list[ScoreRow]:
    rows = (row for each in reading.passes for row in each.rows)
    return [row for row in rows if (row.gap or row.gaps or row.diagnostics) and troubles_of(row)]


def cautions_of(reading: Reading) -> list[Caution]:
    items, reasons = defaultdict(set), defaultdict[str, Counter[str]](Counter)
    for row in troubled_rows(reading):
        for code, reason in troubles_of(row).items():
            items[code].add(row.id)
            reasons[code][reason] += 1
    if reading.dropped:
        items["other_input"] = set(reading.dropped)
    return [
        Caution(
            code=code,
            items=len(items[code]),
            reasons=[reason for reason, _ in reasons[code].most_common() if reason],
        )
        for code in sorted(items, key=lambda code: (-len(items[code]), code))
    ]
