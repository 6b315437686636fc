"""Goals and rounds."""

from collections.abc import Sequence

from evh.errors import counted, listed
from evh.evidence.overview import Goals, Rounds, RoundView
from evh.evidence.view import ArmView, View
from evh.records.steps import Shift, Verdict
from evh.render import words
from evh.render.doc import Doc, Row, Tone

_TONES: dict[str, Tone] = {"leader": "good", "ineligible": "faint"}
_MOST_REASONS = 12


def draw_goals(reply: Goals) -> Doc:
    doc = Doc()
    for view in reply.goals:
        doc.heading(f"{view.goal}: {view.question}" if view.question else view.goal)
        draw_view(doc, view)
    return doc if reply.goals else doc.line("There is no goal to show.")


def draw_view(doc: Doc, view: View) -> None:
    deciding = view.axes[0]
    scorers = list(dict.fromkeys(words.scorer_name(arm.scorer) for arm in _table_arms(view)))
    facts = [f"{words.axis_name(deciding)}: {deciding.better} is better", f"dataset {view.dataset}"]
    facts += [f"scorer {scorers[0]}"] if len(scorers) == 1 else []
    doc.line("; ".join(facts), "faint")
    _draw_arms(doc, view, with_scorer=len(scorers) > 1)
    draw_decision(doc, view)
    _draw_eligibility(doc, view)


def _table_arms(view: View) -> list[ArmView]:
    """A baseline that is no longer its arm's current run gets a row of its own."""
    baseline = view.baseline_run
    return [*view.arms, baseline] if baseline and baseline.standing == "baseline" else view.arms


def _draw_arms(doc: Doc, view: View, *, with_scorer: bool) -> None:
    others = {axis.measure: words.axis_name(axis) for axis in view.axes[1:]}
    if view.decides != "cost_usd" and any("cost_usd" in arm.measures for arm in view.arms):
        others.setdefault("cost_usd", "cost_usd")
    doc.table(
        [
            *(
                "arm",
                f">{words.axis_name(view.axes[0])}",
                ">95% interval",
                ">n",
                ">gaps",
                "standing",
            ),
            *(f">{name}" for name in others.values()),
            *(f">{axis.measure} less baseline's" for axis in view.axes if axis.limit == "baseline"),
            *(">passes", "scorer"),
        ],
        (_arm_row(view, arm, list(others), with_scorer) for arm in _table_arms(view)),
    )


def _draw_eligibility(doc: Doc, view: View) -> None:
    if view.baseline_run:
        doc.line(f"Baseline: {view.baseline}, run {view.baseline_run.run[:12]}.")
    for axis in view.axes:
        if axis.limit_words:
            doc.line(f"Limit on {words.axis_name(axis)}: {axis.limit_words}.")
    reasons = [f"{a.arm} is ruled out: {'; '.join(a.ruled_out)}" for a in view.arms if a.ruled_out]
    doc.bullets(reasons[:_MOST_REASONS])
    if len(reasons) > _MOST_REASONS:
        doc.bullets([f"and {len(reasons) - _MOST_REASONS} more; --json has each"])
    if view.retired:
        doc.line(f"Retired: {listed(view.retired)}.", "faint")


def draw_decision(doc: Doc, view: View) -> None:
    first, *rest = words.decision_sentences(view)
    doc.line(first, "strong")
    for sentence in rest:
        doc.line(sentence)
    if provisional := words.provisional_sentence(view):
        doc.line(provisional, "bad")


def draw_rounds(reply: Rounds) -> Doc:
    doc = Doc()
    for each in reply.rounds:
        draw_round(doc, each)
    return doc if reply.rounds else doc.line("There is no round yet. Open one: evh round-open")


def draw_round(doc: Doc, each: RoundView) -> Doc:
    view = each.evidence
    doc.heading(f"{each.goal} {each.round} ({each.status})")
    scorer = (
        f"scorer {words.scorer_name(each.opened_with)}"
        if each.opened_with
        else "no scorer of the goal's"
    )
    doc.line(
        f"Opened {each.at:%Y-%m-%d} with {scorer}, carrying {counted(len(each.carried), 'arm')}."
    )
    doc.bullets(each.changes)
    draw_shifts(doc, each.shifts)
    for entry in each.scoring:
        runs, why = counted(len(entry.written), "run"), f": {entry.why}" if entry.why else "."
        doc.line(
            f"Re-scored {entry.at:%Y-%m-%d}, {runs}, with {words.scorer_name(entry.scorer)}{why}"
        )
    if concluded := each.concluded:
        under = listed(map(words.scorer_name, concluded.scorers)) or "no scorer"
        doc.line(
            f"Concluded {concluded.at:%Y-%m-%d} under {under}, {verdict_words(concluded.decision)}:"
        )
        doc.bullets([concluded.conclusion])
    now = listed(sorted({words.scorer_name(arm.scorer) for arm in view.arms}))
    if view.arms:
        doc.line(
            f"Now read with {now}; {each.rescored} of {counted(len(view.arms), 'arm')} from a "
            "re-score."
        )
    draw_view(doc, view)
    return doc


def draw_shifts(doc: Doc, shifts: Sequence[Shift]) -> None:
    if shifts:
        doc.table(
            ["carried arm", f">{shifts[0].measure} before", ">after", "old scorer", "new scorer"],
            (
                Row(
                    [
                        s.arm,
                        *map(words.number, (s.before, s.after)),
                        *map(words.scorer_name, (s.scorer_before, s.scorer_after)),
                    ]
                )
                for s in shifts
            ),
        )


def verdict_words(verdict: Verdict) -> str:
    if verdict.leader is None:
        return "with no leader"
    said = f"with {verdict.leader} leading"
    if verdict.recommendation != verdict.leader:
        said += f" and {verdict.recommendation} recommended"
    return said + (" (provisional)" if verdict.provisional else "")


def _arm_row(view: View, arm: ArmView, others: Sequence[str], with_scorer: bool) -> Row:
    measure = arm.measures[view.decides]
    any_gaps = any(each.measures[view.decides].unscored for each in _table_arms(view))
    differ = f", {arm.disagreement:.0%} differ" if arm.disagreement else ""
    cells = [
        arm.arm,
        words.number(measure.value),
        words.interval(measure.ci),
        words.count(measure),
        str(measure.unscored) if any_gaps else "",
        words.standing(arm),
        *(words.with_gaps(arm.measures[name]) for name in others),
        *(_against_baseline(arm, axis.measure) for axis in view.axes if axis.limit == "baseline"),
        f"{arm.passes}{differ}" if arm.passes > 1 else "",
        words.scorer_name(arm.scorer) if with_scorer else "",
    ]
    return Row(cells, _TONES.get(arm.standing, "plain"))


def _against_baseline(arm: ArmView, measure: str) -> str:
    """Such a limit passes anything when n is small, so its interval is always in sight."""
    test = next((check.vs_baseline for check in arm.limits if check.measure == measure), None)
    return words.interval(test.ci, of_difference=True) if test else ""
