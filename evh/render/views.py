"""Draws goals and rounds."""

from collections import defaultdict
from collections.abc import Sequence

from evh.analysis.overview import Concluded, Goals, Rounds, RoundView, ScoringEntry
from evh.analysis.shifts import ShiftView
from evh.analysis.view import ArmView, AxisView, View
from evh.phrases import counted, listed
from evh.records.ids import short
from evh.records.steps import Verdict
from evh.render import suites, words
from evh.render.doc import Doc, Row, Tone

_TONES: dict[str, Tone] = {"leader": "good", "ineligible": "faint", "dropped": "faint"}
_MOST_NAMES = 12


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
    facts[-1] += f" where {view.where}" if view.where else ""
    facts[0] += ", as corrected by labels" if deciding.corrected else ""
    facts += [f"scorer {scorers[0]}"] if len(scorers) == 1 else []
    if view.parts:
        facts[1:] = [suites.summary(view)]
    doc.line("; ".join(facts), "faint")
    _draw_arms(doc, view)
    if view.parts and view.arms:
        suites.draw_parts(doc, view)
    if len(scorers) > 1:
        _draw_scorers(doc, view)
    draw_decision(doc, view)
    _draw_eligibility(doc, view)


def _table_arms(view: View) -> list[ArmView]:
    """A baseline that is no longer its arm's current run gets a row of its own."""
    baseline = view.baseline_run
    return [*view.arms, baseline] if baseline and baseline.standing == "baseline" else view.arms


def _draw_arms(doc: Doc, view: View) -> None:
    others = {axis.name: words.axis_name(axis) for axis in view.axes[1:]}
    if view.decides != "cost_usd" and any("cost_usd" in arm.measures for arm in view.arms):
        others.setdefault("cost_usd", "cost_usd")
    ranked = words.shows_ranks(view)

    def row(arm: ArmView) -> Row:
        measure = arm.measures[view.decides]
        differ = f", {arm.disagreement:.0%} differ" if arm.disagreement else ""
        cells = [
            arm.arm,
            words.with_warnings(measure, corrected=False),
            words.interval_of(measure),
            words.count(measure),
            *words.corrected_cells(measure),
            words.rank(arm) if ranked else "",
            words.standing(arm),
            *(words.with_warnings(arm.measures[name], said=measure.warnings) for name in others),
            words.bounds(measure),
            f"{arm.passes}{differ}" if arm.passes > 1 else "",
        ]
        return Row(cells, _TONES.get(arm.standing, "plain"))

    header = ["arm", f">{words.axis_name(view.axes[0])}", ">95% interval", ">n"]
    header += [">corrected", ">its interval", ">labels", ">rank"]
    header += ["standing", *(f">{name}" for name in others.values()), ">gaps allow", "passes"]
    doc.table(header, map(row, _table_arms(view)))


def _draw_scorers(doc: Doc, view: View) -> None:
    scored = defaultdict(list)
    for arm in _table_arms(view):
        name = f"the baseline {arm.arm}" if arm.standing == "baseline" else arm.arm
        scored[arm.scorer].append(name)
    for scorer, arms in scored.items():
        by = f"Scored by {words.scorer_name(scorer)}" if scorer else "Not scored"
        doc.line(f"{by}: {listed(arms, _MOST_NAMES)}.", "faint")


def _draw_eligibility(doc: Doc, view: View) -> None:
    if view.retired:
        doc.line(f"Retired: {listed(view.retired)}.", "faint")
    for sentence in words.drop_sentences(view):
        doc.line(sentence, "faint")
    if view.baseline_run:
        doc.line(f"Baseline: {view.baseline}, run {short(view.baseline_run.run)}.")
    ruled_out = defaultdict(list)
    for arm in view.arms:
        for reason in arm.ruled_out:
            ruled_out[reason].append(arm.arm)
    for axis in view.axes:
        if axis.limit_words:
            doc.line(f"Limit on {words.axis_name(axis)}: {axis.limit_words}.")
            _draw_against_baseline(doc, view, axis)
    for place, said in suites.limits(view)[:_MOST_NAMES]:
        doc.line(f"Limit on {place}: {said}.")
    for reason, arms in list(ruled_out.items())[:_MOST_NAMES]:
        doc.line(f"Ruled out: {listed(arms, _MOST_NAMES)} ({reason}).")
    if len(ruled_out) > _MOST_NAMES:
        doc.line(f"--json has the other {counted(len(ruled_out) - _MOST_NAMES, 'reason')}.")


def _draw_against_baseline(doc: Doc, view: View, axis: AxisView) -> None:
    """Such a limit passes anything when n is small, so its interval is always in sight."""
    size = words.scale_of(*(arm.measures[axis.name] for arm in view.arms))
    rows = (
        Row(
            [
                arm.arm,
                words.signed(test.difference, size),
                words.interval(test.ci, of_difference=True, beside=size),
                words.p_value(test.p),
                "within" if check.within else "outside",
            ],
            "plain" if check.within else "faint",
        )
        for arm in view.arms
        for check in arm.limits
        if check.measure == axis.name and (test := check.vs_baseline)
    )
    doc.table(["arm", ">less baseline", ">95% interval", ">p", "limit"], rows)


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
    scorer = f" with scorer {short(each.opened_with)}" if each.opened_with else ""
    carrying = f", carrying {counted(len(each.carried), 'arm')}" if each.carried else ""
    doc.line(f"Opened {each.at:%Y-%m-%d}{scorer}{carrying}.").bullets(each.changes)
    draw_shifts(doc, each.shifts)
    steps = [(entry.at, _scoring_words(entry), entry.why) for entry in each.scoring]
    if concluded := each.concluded:
        steps.append((concluded.at, _closing_words(concluded), concluded.conclusion))
    for _, said, reason in sorted(steps, key=lambda step: step[0]):
        doc.line(said).bullets(filter(None, [reason]))
    if view.arms:
        now = listed(sorted({words.scorer_name(arm.scorer) for arm in view.arms}))
        arms = counted(len(view.arms), "arm")
        doc.line(f"Now read with {now}; {each.rescored} of {arms} from a re-score.")
    draw_view(doc, view)
    return doc


def _scoring_words(entry: ScoringEntry) -> str:
    scorer = f" with {short(entry.scorer)}" if entry.scorer else ""
    runs = counted(len(entry.written), "run") if entry.written else "its runs had those scores"
    return f"Re-scored {entry.at:%Y-%m-%d}{scorer}: {runs}."


def _closing_words(concluded: Concluded) -> str:
    under = listed(map(short, concluded.scorers)) or "no scorer"
    return f"Concluded {concluded.at:%Y-%m-%d} under {under}, {verdict_words(concluded.decision)}."


def draw_shifts(doc: Doc, shifts: Sequence[ShiftView]) -> None:
    def row(shift: ShiftView) -> Row:
        before, after, change = words.shift_sides(shift)
        scorers = map(words.scorer_name, (shift.scorer_before, shift.scorer_after))
        tone: Tone = "plain" if shift.before == shift.after else "strong"
        return Row([shift.arm, before, after, change if change.warnings else "", *scorers], tone)

    if shifts:
        header = ["carried arm", f">{shifts[0].measure} before", ">after", ">change"]
        doc.table([*header, "old scorer", "new scorer"], map(row, shifts))


def verdict_words(verdict: Verdict) -> str:
    if verdict.leader is None:
        return "with no leader"
    said = f"with {verdict.leader} leading"
    if verdict.recommendation != verdict.leader:
        said += f" and {verdict.recommendation} recommended"
    return said + (" (provisional)" if verdict.provisional else "")
