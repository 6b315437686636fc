"""The gate's answer, for people and as JUnit XML."""

from collections.abc import Iterator

from evh import findings
from evh.findings import Finding
from evh.gate.axis_check import AxisCheck, Verdict
from evh.gate.gate import BASELINE, ArmCheck, Gate
from evh.phrases import command, counted, one_line
from evh.render import words
from evh.render.diff import draw_findings
from evh.render.doc import Doc, Row, Tone

_TONES: dict[Verdict, Tone] = {"pass": "good", "regression": "bad", "undecided": "strong"}
_JUNIT_TAGS = {"regression": "failure", "undecided": "error"}


def draw_gate(reply: Gate) -> Doc:
    tally = [
        f"{count} {verdict}"
        for verdict in _TONES
        if (count := sum(check.verdict == verdict for check in reply.checks))
    ]
    doc = Doc().heading(f"Gate against {reply.against}: {reply.verdict}")
    if reply.checks:
        doc.line(f"{counted(len(reply.checks), 'arm')}: {', '.join(tally)}.", _TONES[reply.verdict])
    # What fails comes first, in case a comment must be cut short.
    checks = sorted(reply.checks, key=lambda check: check.verdict == "pass")
    several_goals = len({check.goal for check in checks}) > 1
    doc.table(
        ["arm", "goal", "measure", ">reference", ">now", ">p", "verdict"],
        (
            Row(
                [
                    check.arm,
                    check.goal if several_goals else "",
                    axis.measure,
                    words.with_gaps(axis.reference),
                    words.with_gaps(axis.candidate),
                    words.p_value(axis.test.p),
                    axis.verdict,
                ],
                _TONES[axis.verdict],
            )
            for check in checks
            for axis in check.axes
        ),
    )
    doc.bullets(
        _reason(check, axis)
        for check in checks
        for axis in check.axes
        if axis.verdict == "regression"
    )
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
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _cases(reply: Gate) -> Iterator[tuple[str, str, Verdict, str]]:
    for refusal in reply.refusals:
        yield "evh", refusal.code, "undecided", f"{refusal.message}; fix: {refusal.fix}"
    for check in reply.checks:
        for refusal in check.refusals:
            message = f"{refusal.message}; fix: {refusal.fix}"
            yield check.goal, f"{check.arm}: {refusal.code}", "undecided", message
        for axis in check.axes:
            yield check.goal, f"{check.arm}: {axis.measure}", axis.verdict, _reason(check, axis)


def _doubts(checks: list[ArmCheck], against: str) -> Iterator[Finding]:
    for check in checks:
        yield from check.refusals
        for axis in check.axes:
            if axis.verdict == "undecided":
                lacking = axis.candidate.unscored or axis.candidate.partial
                run = (check.run if lacking else check.reference)[:12]
                fix = command("show", run, "--gaps")
                if against == BASELINE and not lacking:
                    promote = command("promote", "--goal", check.goal, "--arm", check.reference_arm)
                    fix += f"; if the baseline is older than those items, run it, then: {promote}"
                yield Finding(findings.GAPS, _reason(check, axis), fix)


def _reason(check: ArmCheck, axis: AxisCheck) -> str:
    return f"{check.arm}, {axis.measure}: {'; '.join(axis.reasons)}"
