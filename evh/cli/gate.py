"""evh gate"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from evh.cli import output, session
from evh.cli.options import AsJson, At, GoalName
from evh.errors import EvhError
from evh.gate.gate import gate as run_gate
from evh.gate.gate import refused
from evh.gate.result import Gate
from evh.render.gate import draw_gate, junit
from evh.render.markdown import markdown

_EXIT_CODES = {"pass": 0, "regression": 1, "undecided": 2}


def gate(
    arm: Annotated[
        str | None, Option(metavar="ARM", help="Hold this arm against the promoted baseline.")
    ] = None,
    base: Annotated[
        str | None,
        Option(metavar="REV", help="Hold each arm against its own result at this revision."),
    ] = None,
    allow_first: Annotated[
        bool, Option("--allow-first", help="Pass where --base has no results at all yet.")
    ] = False,
    goal_name: GoalName = None,
    junit_file: Annotated[
        Path | None, Option("--junit", metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    form: Annotated[
        Literal["text", "markdown"], Option("--format", help="Markdown is a pull-request comment.")
    ] = "text",
    at: At = None,
    as_json: AsJson = False,
) -> int:
    """Check for regressions. Exit 0: pass; 1: regression; 2: undecided, which is never approval."""
    as_markdown = form == "markdown" and not as_json
    try:
        reply = run_gate(session.project(at), goal_name, arm, base, allow_first=allow_first)
    except EvhError as error:
        # A report left over from an earlier pass must not speak for this one.
        _report(reply := refused(base, error.finding), junit_file)
        if as_markdown:
            output.write(markdown(draw_gate(reply)))
        raise
    _report(reply, junit_file)
    if as_markdown:
        output.write(markdown(draw_gate(reply, with_notes=True)))
    else:
        output.answer(reply, draw_gate, as_json, reply.notes)
    return _EXIT_CODES[reply.verdict]


def _report(reply: Gate, file: Path | None) -> None:
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(junit(reply))
