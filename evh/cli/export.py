"""evh export"""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from typer import Option

from evh import findings
from evh.analysis.export import ExportRows, Row, item_rows, run_rows, summary_rows
from evh.analysis.lookup import leaderboard_named
from evh.cli import output, session
from evh.cli.options import AsJson, At, GoalName, RoundName
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import counted, one_line
from evh.render.doc import Doc
from evh.render.sheets import Format, text_lines, write_rows

_SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}


class Exported(Struct, kw_only=True):
    goal: str
    round: str | None
    columns: list[str]
    count: int = 0
    rows: list[Row] | None = None
    """None where they went into a file."""
    written: list[str] = []
    notes: list[Finding]


def export(
    goal_name: GoalName = None,
    round_name: RoundName = None,
    arms: Annotated[
        list[str] | None, Option("--arm", metavar="ARM", help="Only this arm. Repeatable.")
    ] = None,
    summary: Annotated[
        bool, Option("--summary", help="A row for each arm and measure, not for each item.")
    ] = False,
    each_pass: Annotated[
        bool, Option("--each-pass", help="Give repeats rows of their own; do not average them.")
    ] = False,
    all_runs: Annotated[
        bool, Option("--all-runs", help="A row for each run and axis, earlier runs too.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write this file. Default: standard output.")
    ] = None,
    asked: Annotated[
        Format | None, Option("--format", help="Default: by the suffix of --out, else csv.")
    ] = None,
    at: At = None,
    as_json: AsJson = False,
) -> int:
    """Write a row for each arm and item, as the views read them, as CSV, JSONL or Parquet."""
    if summary and each_pass:
        raise EvhError(findings.USAGE, "--summary and --each-pass each choose the rows", "drop one")
    if all_runs and (each_pass or round_name):
        other = "--each-pass" if each_pass else "--round"
        raise EvhError(findings.USAGE, f"--all-runs and {other} each choose the rows", "drop one")
    kind = _format(asked, out, as_json)
    project = session.project(at)
    if out and out.resolve().is_relative_to((project.root / project.store.folder).resolve()):
        message = f"{out} lies in the store, where it could replace a dataset or be taken for one"
        raise EvhError(findings.USAGE, message, f"write it outside {project.store.folder}/")
    leaderboard = leaderboard_named(project, goal_name, round_name, arms[0] if arms else None)
    view = leaderboard.view
    if all_runs:
        exported = run_rows(leaderboard, arms or (), view.notes)
    elif summary:
        exported = summary_rows(leaderboard, arms or ())
    else:
        exported = item_rows(leaderboard, arms or (), each_pass=each_pass)
    reply = Exported(
        goal=view.goal, round=view.round, columns=[*exported.columns], notes=view.notes
    )
    doc = Doc()
    if out:
        reply.count, reply.written = write_rows(exported, kind, out), [str(out)]
        doc.line(f"Wrote {counted(reply.count, 'row')} to {out}.")
        reply.notes = [*reply.notes, *(() if summary or all_runs else project.store.exposed(out))]
    elif as_json:
        reply.rows = list(exported.rows)
        reply.count = len(reply.rows)
    else:
        _print(exported, kind)
    output.answer(reply, lambda _: doc, as_json, reply.notes)
    return output.exit_code(reply.notes, [])


def _format(asked: Format | None, out: Path | None, as_json: bool) -> Format:
    if out is None:
        if asked == "parquet" or (asked and as_json):
            cause = "--json takes standard output" if as_json else "Parquet is not text"
            raise EvhError(
                findings.USAGE, f"{cause}, so the rows need a file", f"add --out rows.{asked}"
            )
        return asked or "csv"
    if kind := asked or _SUFFIXES.get(out.suffix.lower()):
        return kind
    fix = "end it in .csv, .jsonl or .parquet, or add --format"
    raise EvhError(findings.USAGE, f"the name {out} does not say which format to write", fix)


def _print(exported: ExportRows, kind: Format) -> None:
    lines = text_lines(exported, kind)
    if sys.stdout.isatty():
        lines = (one_line(line.rstrip("\r\n")) + "\n" for line in lines)
    while block := "".join(islice(lines, 256)):
        output.write(block)
