"""The gate's answer, for people and as JUnit XML."""

import re
from collections.abc import Iterator

from evh import findings
from evh.findings import Finding
from evh.gate.result import BASELINE, ArmCheck, AxisCheck, Gate, Verdict
from evh.phrases import command, counted, one_line
from evh.render import words
from evh.render.diff import draw_findings
from evh.render.doc import Doc, Row, Tone

_TONES: dict[Verdict, Tone] = {"pass": "good", "regression": "bad", "undecided": "strong"}
_JUNIT_TAGS = {"regression": "failure", "undecided": "error"}


def draw_gate(reply: Gate, *, with_notes: bool = False) -> Doc:
    """`with_notes` is for a comment, which has no standard error beside it."""
    tally = [
        f"{count} {verdict}"
        for verdict in _TONES
        if (count := sum(check.verdict == verdict for check in reply.checks))
    ]
    doc = Doc().heading(f"Gate against {reply.against}: {reply.verdict}")
    if reply.checks:
        noun = "check" if any(check.is_suite for check in reply.checks) else "arm"
        doc.line(f"{counted(len(reply.checks), noun)}: {', '.join(tally)}.", _TONES[reply.verdict])
    # What fails comes first, in case a comment must be cut short.
    checks = sorted(reply.checks, key=lambda check: (check.verdict == "pass", not check.is_suite))
    several_goals = len({check.goal for check in checks}) > 1
    doc.table(
        ["arm", "goal", "measure", ">reference", ">now", ">n", ">change (95%)", ">p", "verdict"],
        (_row(check, axis, several_goals) for check in checks for axis in check.axes),
    )
    doc.bullets(
        f"{check.goal}: " * several_goals + _reason(check, axis)
        for check in checks
        for axis in check.axes
        if axis.verdict == "regression"
    )
    draw_findings(doc, "Notes", reply.notes if with_notes else [])
    for title, sentences in _account(reply).items():
        doc.heading(title).bullets(sentences)
    return draw_findings(
        doc, "Undecided, because", [*reply.refusals, *_doubts(checks, reply.against)]
    )


def junit(reply: Gate) -> bytes:
    from xml.etree import ElementTree

    cases = list(_cases(reply))
    suite = ElementTree.Element(
        "testsuite",
        name="evh gate",
        tests=str(len(cases)),
        failures=str(sum(verdict == "regression" for _, _, verdict, _ in cases)),
        errors=str(sum(verdict == "undecided" for _, _, verdict, _ in cases)),
    )
    for group, name, verdict, message in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=one_line(name))
        if verdict in _JUNIT_TAGS:
            outcome = ElementTree.SubElement(case, _JUNIT_TAGS[verdict], message=one_line(message))
            outcome.text = one_line(message)
    account = "".join(
        f"{title}:\n" + "".join(f"- {one_line(sentence)}\n" for sentence in sentences)
        for title, sentences in _account(reply).items()
    )
    # An element would be taken for a case or an outcome. A comment may not hold two hyphens.
    suite.append(ElementTree.Comment("\n" + re.sub("-(?=-)", "- ", account)))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _row(check: ArmCheck, axis: AxisCheck, with_goal: bool) -> Row:
    size = words.scale_of(axis.reference, axis.candidate)
    change = words.interval(axis.test.ci, of_difference=True, beside=size)
    # An axis does not read as passed while something else leaves its arm undecided.
    verdict = "undecided" if axis.verdict == "pass" and check.refusals else axis.verdict
    cells = [
        _name(check),
        check.goal if with_goal else "",
        axis.measure,
        words.with_warnings(axis.reference),
        words.with_warnings(axis.candidate),
        f"{axis.test.n:,}",
        "same run" if check.same_run else change,
        words.p_value(axis.test.p),
        verdict,
    ]
    return Row(cells, _TONES[verdict])


def _account(reply: Gate) -> dict[str, list[str]]:
    return {
        "Compared": reply.compared or ["nothing"],
        **({"Changed": reply.changed} if reply.changed else {}),
        "Not compared": reply.not_compared or ["nothing was left out"],
    }


def _cases(reply: Gate) -> Iterator[tuple[str, str, Verdict, str]]:
    for refusal in reply.refusals:
        yield "evh", refusal.code, "undecided", f"{refusal.message}; fix: {refusal.fix}"
    for check in reply.checks:
        for refusal in check.refusals:
            message = f"{refusal.message}; fix: {refusal.fix}"
            yield check.goal, f"{_name(check)}: {refusal.code}", "undecided", message
        for axis in check.axes:
            sides = " to ".join(map(words.with_warnings, (axis.reference, axis.candidate)))
            message = f"{_reason(check, axis)}; from {sides}"
            yield check.goal, f"{_name(check)}: {axis.measure}", axis.verdict, message


def _doubts(checks: list[ArmCheck], against: str) -> Iterator[Finding]:
    for check in checks:
        yield from check.refusals
        for axis in check.axes:
            if axis.code == findings.TOO_FEW_LABELS and not check.refusals:
                review = ("review", "--goal", check.goal, "--measure", axis.measure, "--arm")
                fix = command(*review, check.arm)
                if not axis.candidate.labels_needed:
                    fix = f"on {against}: " * (against != BASELINE)
                    fix += command(*review, check.reference_arm)
                yield Finding(findings.TOO_FEW_LABELS, _reason(check, axis), fix)
            if axis.code == findings.GAPS:
                lacking = axis.candidate.unscored or axis.candidate.partial
                run = (check.run if lacking else check.reference)[:12]
                fix = command("show", run, "--gaps")
                if against == BASELINE and not lacking:
                    promote = command("promote", "--goal", check.goal, "--arm", check.reference_arm)
                    fix += f"; if the baseline is older than those items, run it, then: {promote}"
                elif not lacking and not check.same_run:
                    passes = check.reference_passes
                    fill = ["run", "--goal", check.goal, "--arm", check.reference_arm]
                    fill += ["--repeats", str(passes)] if passes > 1 else []
                    fix += f"; fill them on {against} ({command(*fill)}), and merge that"
                yield Finding(findings.GAPS, _reason(check, axis), fix)


def _reason(check: ArmCheck, axis: AxisCheck) -> str:
    return f"{_name(check)}, {axis.measure}: {'; '.join(axis.reasons)}"


def _name(check: ArmCheck) -> str:
    """One arm can be held both against itself and against the base's recommended arm."""
    return f"{check.arm} vs {check.reference_arm}" if check.held_as == "recommended" else check.arm
