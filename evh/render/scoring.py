"""Previews and re-scores."""

from collections.abc import Sequence
from posixpath import commonpath, dirname

from evh.actions.preview import Preview
from evh.actions.rescore import Rescored
from evh.errors import counted, listed
from evh.evidence.compare import Flip
from evh.evidence.rules import RuleChange
from evh.evidence.view import ArmView, Decision, View
from evh.render import words
from evh.render.doc import Doc, Row

_MOST_ARMS_WITH_FLIPS = 20


def draw_preview(reply: Preview) -> Doc:
    before, after = reply.before, reply.after
    scope = f"{after.goal} {after.round}" if after.round else after.goal
    with_scorer = f" with scorer {words.scorer_name(reply.scorer)}" if reply.scorer else ""
    doc = Doc().heading(f"{scope}: preview{with_scorer}")
    draw_rule_changes(doc, "The goal file differs from its last commit:", reply.rule_changes)
    sign = 1 if after.axes[0].better == "higher" else -1
    limited = [a.measure for a in after.axes[1:] if a.limit is not None]
    has_limits = any(axis.limit is not None for axis in (*before.axes, *after.axes))
    doc.table(
        [
            "arm",
            f">{after.decides} before",
            ">after",
            ">better",
            ">worse",
            "limits",
            *(f">{m}" for m in limited),
        ],
        (
            _preview_row(
                old,
                new,
                after.decides,
                sort_flips(reply.changed[new.arm], sign),
                has_limits,
                limited,
            )
            for new in after.arms
            if (old := before.arm(new.arm))
        ),
    )
    draw_decisions(doc, before, after)
    draw_flips(doc, reply.changed, sign)
    runs = counted(reply.would_write, "run")
    flags = f"--goal {after.goal}" + (f" --round {after.round}" if after.round else "")
    doc.heading("Nothing was written.")
    return doc.line(
        f"To store the new scores of {runs}: evh rescore {flags}"
        if reply.would_write
        else "The stored scores are already these."
    )


def draw_rule_changes(doc: Doc, lead: str, changes: Sequence[RuleChange]) -> None:
    if changes:
        doc.line(lead).bullets(
            f"{each.rule}: {_stated(each.before)} -> {_stated(each.after)}" for each in changes
        )


def draw_decisions(doc: Doc, before: View, after: View) -> None:
    def parts(decision: Decision) -> list[str]:
        provisional = " (provisional)" if decision.provisional else ""
        leader = (decision.leader or "none") + provisional
        return [leader, listed(decision.contenders, 3) or "none", decision.recommendation or "none"]

    names = ("Leader", "Contenders", "Recommendation")
    for name, old, new in zip(names, parts(before.decision), parts(after.decision), strict=True):
        moved = old != new or (
            name == "Contenders"
            and set(before.decision.contenders) != set(after.decision.contenders)
        )
        doc.line(
            f"{name}: {old} -> {new}" if moved else f"{name}: {new}, as before",
            "strong" if moved else "plain",
        )


def draw_flips(doc: Doc, changed: dict[str, list[Flip]], sign: int) -> None:
    moved = {arm: flips for arm, flips in changed.items() if flips}
    if moved:
        doc.heading("Items that flipped")
    for arm, flips in list(moved.items())[:_MOST_ARMS_WITH_FLIPS]:
        ways = sort_flips(flips, sign).items()
        doc.bullets(f"{arm}, {len(ids):,} {way}: {listed(ids, 3)}" for way, ids in ways if ids)
    if len(moved) > _MOST_ARMS_WITH_FLIPS:
        doc.bullets(
            [f"and items of {len(moved) - _MOST_ARMS_WITH_FLIPS} more arms; --json has each"]
        )


def sort_flips(flips: Sequence[Flip], sign: int) -> dict[str, list[str]]:
    ways: dict[str, list[str]] = {"better": [], "worse": [], "newly scored": [], "now unscored": []}
    for flip in flips:
        if flip.before is None or flip.after is None:
            ways["newly scored" if flip.before is None else "now unscored"].append(flip.id)
        else:
            ways["better" if sign * (flip.after - flip.before) > 0 else "worse"].append(flip.id)
    return ways


def draw_rescored(reply: Rescored) -> Doc:
    doc = Doc()
    with_scorer = f" with {words.scorer_name(reply.scorer)}" if reply.scorer else ""
    if not reply.written:
        stored = f"{counted(reply.unchanged, 'run')} already had these scores{with_scorer}"
        reason = stored if reply.unchanged else f"{reply.goal} has no outputs to score"
        doc.line(f"Nothing changed, so no re-score was written: {reason}.")
        return _with_entry(doc, reply)
    doc.heading(f"{reply.goal}: re-scored {counted(len(reply.written), 'run')}{with_scorer}")
    doc.table(
        ["arm", ">pass", f">{reply.moved[0].measure} before", ">after", ">items changed"],
        (
            Row(
                [
                    each.arm,
                    str(each.pass_number) if each.pass_number > 1 else "",
                    words.tally(each.before),
                    words.tally(each.after),
                    f"{each.changed:,}",
                ]
            )
            for each in reply.moved
        ),
    )
    if reply.unchanged:
        doc.line(f"{counted(reply.unchanged, 'other run')} already had these scores.")
    doc.line(f"Written under {commonpath([dirname(path) for path in reply.written])}.", "faint")
    return _with_entry(doc, reply)


def _with_entry(doc: Doc, reply: Rescored) -> Doc:
    return doc.line(f"The round's scoring entry is {reply.entry}.", "faint") if reply.entry else doc


def _preview_row(
    old: ArmView,
    new: ArmView,
    decides: str,
    ways: dict[str, list[str]],
    has_limits: bool,
    limited: Sequence[str],
) -> Row:
    def before(measure: str) -> str:
        return words.with_count(old.measures[measure]) if measure in old.measures else words.NONE

    was, now = ("within" if arm.within_limits else "outside" for arm in (old, new))
    cells = [
        new.arm,
        before(decides),
        words.with_count(new.measures[decides]),
        *(str(len(ways[way])) for way in ("better", "worse")),
        "" if not has_limits else now if was == now else f"{was} -> {now}",
        *(
            f"{words.number(old.measures[m].value if m in old.measures else None)} -> "
            f"{words.number(new.measures[m].value)}"
            for m in limited
        ),
    ]
    return Row(cells, "strong" if any(ways.values()) or was != now else "plain")


def _stated(value: float | str | None) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else value
