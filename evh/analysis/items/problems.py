"""What went wrong in an arm's scoring, with the reasons that the rows give."""

from collections import Counter, defaultdict

from msgspec import Struct

from evh.analysis.arm_scores import ArmScores
from evh.records.rows import FLAGS, ScoreRow


class Problem(Struct, kw_only=True):
    """One kind of gap or flag in an arm's scores."""

    code: str
    """A gap's code, or a flag."""
    items: int
    reasons: list[str]
    """The commonest first."""


def row_problems(row: ScoreRow) -> dict[str, str]:
    """Each gap and flag of a row, with its reason where it has one."""
    facts = row.diagnostics or {}
    found = {gap.code: gap.reason for gap in row.every_gap}
    flags = {name: facts[name] for name in FLAGS if facts.get(name)}
    found = {name: "" if fact is True else str(fact) for name, fact in flags.items()} | found
    if facts.get("judge_skipped"):
        # The skip and the gap that it leaves are one problem.
        code = str(facts.get("judge_skip_code", ""))
        reason = facts.get("judge_skip_reason") or found.get(code, "")
        if code not in ("golden_output_error", "rehydration_error"):
            found.pop(code, None)
        found["judge_skipped"] = ": ".join(filter(None, (code, str(reason))))
    return found


def rows_with_problems(arm_scores: ArmScores) -> list[ScoreRow]:
    rows = (row for each in arm_scores.passes for row in each.shown_rows)
    return [row for row in rows if (row.gap or row.gaps or row.diagnostics) and row_problems(row)]


def problems_of(arm_scores: ArmScores) -> list[Problem]:
    items, reasons = defaultdict(set), defaultdict[str, Counter[str]](Counter)
    for row in rows_with_problems(arm_scores):
        for code, reason in row_problems(row).items():
            items[code].add(row.id)
            reasons[code][reason] += 1
    if arm_scores.dropped:
        items["other_input"] = set(arm_scores.dropped)
    return [
        Problem(
            code=code,
            items=len(items[code]),
            reasons=[reason for reason, _ in reasons[code].most_common() if reason],
        )
        for code in sorted(items, key=lambda code: (-len(items[code]), code))
    ]
