"""Draws previews and re-scores."""

from collections.abc import Sequence
from posixpath import commonpath, dirname
from typing import TYPE_CHECKING

from evh import findings
from evh.analysis.compare import Flip
from evh.analysis.view import ArmView, Decision, Measure, MeasureWarning, View
from evh.changes.goal_file import RuleChange
from evh.phrases import command, counted, listed
from evh.render import words
from evh.render.agreement import draw_agreement
from evh.render.doc import Doc, Row

if TYPE_CHECKING:  # A diff is drawn with these functions too, and needs no action.
    from evh.actions.preview import Preview
    from evh.actions.rescore_plan import RescoreResult

_MOST_ARMS_WITH_FLIPS = 20
_MOST_NAMED = 3
_LONGEST_REASON = 160
_COVERAGE_FLIPS = ("now unscored", "newly scored")


def draw_preview(reply: "Preview") -> Doc:
    doc, after = Doc(), reply.after
    for part in reply.parts or ():
        if part.would_write or part.rule_changes:
            _draw_changes(doc, part)
    _draw_changes(doc, reply)
    doc.heading("Nothing was written.")
    if not reply.would_write:
        if any(note.code == findings.REPLIES_LACKING for note in reply.notes):
            return doc.line("These are the stored scores: the new ones need the judge's replies.")
        return doc.line("The stored scores are already these.")
    scope_flags = ["--goal", after.goal, *(["--round", after.round] if after.round else [])]
    doc.line(f"To store the new scores of {counted(reply.would_write, 'run')}:")
    return doc.quote("", f"  {command('rescore', *scope_flags)}")


def _draw_changes(doc: Doc, reply: "Preview") -> None:
    before, after = reply.before, reply.after
    scope = f"{after.goal} {after.round}" if after.round else after.goal
    with_scorer = f" with scorer {words.scorer_name(reply.scorer)}" if reply.scorer else ""
    doc.heading(f"{scope}: preview{with_scorer}")
    draw_rule_changes(doc, "The goal file differs from its last commit:", reply.rule_changes)
    sign = 1 if after.axes[0].better == "higher" else -1
    _draw_arms(doc, reply, sign)
    draw_decisions(doc, before, after)
    if not reply.parts:
        draw_flips(doc, reply.changed, sign)
        draw_agreement(doc, reply.agreement)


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
        same = old == new
        if name == "Contenders":  # Their order is no change, and a name past the third is one.
            same = set(before.decision.contenders) == set(after.decision.contenders)
        if same:
            doc.line(f"{name}: {new}, as before")
        else:
            doc.line(f"{name}: {old} -> {new}", "strong")


def draw_flips(doc: Doc, changed: dict[str, list[Flip]], sign: int) -> None:
    moved = {arm: flips for arm, flips in changed.items() if flips}
    if moved:
        doc.heading("Items that flipped")
    for arm, flips in list(moved.items())[:_MOST_ARMS_WITH_FLIPS]:
        explained = {flip.id: flip for flip in flips if flip.why or flip.why_before}
        for way, ids in sort_flips(flips, sign).items():
            if ids:
                doc.bullets([f"{arm}, {len(ids):,} {way}: {listed(ids, _MOST_NAMED)}"])
            if shown := [explained[item] for item in ids[:_MOST_NAMED] if item in explained]:
                doc.quote("", "\n".join(f"      {f.id}: {_reason_for(f)}" for f in shown))
    if len(moved) > _MOST_ARMS_WITH_FLIPS:
        doc.bullets(
            [f"and items of {len(moved) - _MOST_ARMS_WITH_FLIPS} more arms; --json has each"]
        )


def _reason_for(flip: Flip) -> str:
    now, was = (" ".join((why or "").split()) for why in (flip.why, flip.why_before))
    parts = [now, "" if was in ("", now) else f"(was: {was})"]
    return " ".join(
        part if len(part) <= _LONGEST_REASON else f"{part[:_LONGEST_REASON]}..."
        for part in parts
        if part
    )


def sort_flips(flips: Sequence[Flip], sign: int) -> dict[str, list[str]]:
    ways: dict[str, list[str]] = {"better": [], "worse": [], "newly scored": [], "now unscored": []}
    for flip in flips:
        if flip.before is None or flip.after is None:
            ways["newly scored" if flip.before is None else "now unscored"].append(flip.id)
        else:
            ways["better" if sign * (flip.after - flip.before) > 0 else "worse"].append(flip.id)
    return ways


def draw_rescored(reply: "RescoreResult") -> Doc:
    doc = Doc()
    if reply.parts and reply.written:
        for part in (part for part in reply.parts if part.written):
            doc.blocks += draw_rescored(part).blocks
        if same := [part.goal for part in reply.parts if not part.written]:
            doc.line(f"Nothing changed in {listed(same)}.")
        return doc
    with_scorer = f" with {words.scorer_name(reply.scorer)}" if reply.scorer else ""
    if not reply.written:
        stored = f"{counted(reply.unchanged, 'run')} already had these scores{with_scorer}"
        reason = stored if reply.unchanged else f"{reply.goal} has no outputs to score"
        if reply.held_back:
            reason = f"the new scores of {listed(reply.held_back)} would lack replies"
        doc.line(f"Nothing changed, so no re-score was written: {reason}.")
        return _with_entry(doc, reply)
    doc.heading(f"{reply.goal}: re-scored {counted(len(reply.written), 'run')}{with_scorer}")
    doc.table(
        ["arm", ">pass", f">mean {reply.moved[0].measure} before", ">after", ">items changed"],
        (
            Row(
                [
                    each.arm,
                    str(each.pass_number) if each.pass_number > 1 else "",
                    words.tally(each.before),
                    words.tally(each.after, each.warnings),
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


def _with_entry(doc: Doc, reply: "RescoreResult") -> Doc:
    if reply.entry:
        doc.line(f"The round's scoring entry is {reply.entry}.", "faint")
    return draw_agreement(doc, reply.agreement)


def _draw_arms(doc: Doc, reply: "Preview", sign: int) -> None:
    """What a preview replaces is stale as a matter of course, so that goes unsaid."""
    before, after = reply.before, reply.after
    pairs = [(old, new) for new in after.arms if (old := before.arm(new.arm))]
    has_limits = any(axis.limit is not None for axis in (*before.axes, *after.axes))
    limited = [axis for axis in after.axes[1:] if axis.limit is not None]

    def row(old: ArmView, new: ArmView) -> Row:
        ways = sort_flips(reply.changed[new.arm], sign)
        was, now = ("within" if arm.within_limits else "outside" for arm in (old, new))
        first, second = old.measures.get(after.decides), new.measures[after.decides]
        cells = [
            new.arm,
            words.with_count(first, said=_stale(first)) if first else words.NONE,
            words.with_count(second),
            *(str(len(ways[way])) for way in ("better", "worse")),
            *(str(len(ways[way]) or "") for way in _COVERAGE_FLIPS),
            _moved(was, now) if has_limits else "",
            *(_shift(old, new, axis.name) for axis in limited),
        ]
        return Row(cells, "strong" if any(ways.values()) or was != now else "plain")

    header = ["arm", f">{words.axis_name(after.axes[0])} before", ">after", ">better", ">worse"]
    header += [*(f">{way}" for way in _COVERAGE_FLIPS), "limits"]
    header += [f">{words.axis_name(axis)}" for axis in limited]
    doc.table(header, (row(old, new) for old, new in pairs))


def _shift(old: ArmView, new: ArmView, measure: str) -> str:
    """Empty where the measure stays, which leaves room for those that move."""
    before, after = old.measures.get(measure), new.measures[measure]
    if (before.value if before else None) == after.value:
        return ""
    was = words.with_warnings(before, said=_stale(before)) if before else words.NONE
    return f"{was} -> {words.with_warnings(after)}"


def _stale(measure: Measure) -> list[MeasureWarning]:
    return [each for each in measure.warnings if each.code == findings.STALE]


def _moved(old: str, new: str) -> str:
    return new if old == new else f"{old} -> {new}"


def _stated(value: float | str | None) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return "none" if value is None else value
