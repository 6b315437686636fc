"""evh report"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from typer import Option

from evh import findings
from evh.cli import output, session
from evh.cli.options import AsJson, At, GoalName
from evh.cli.views import By
from evh.findings import Finding
from evh.phrases import counted
from evh.render.doc import Doc


class Reported(Struct, kw_only=True):
    index: str
    """The page to open first."""
    written: list[str]
    """The pages, and the files of text that they load."""
    notes: list[Finding]
    errors: list[Finding]
    """Goals that could not be read."""


def report(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the pages in.")],
    goal_name: GoalName = None,
    by: By = None,
    open_it: Annotated[bool, Option("--open", help="Open the pages in a browser.")] = False,
    at: At = None,
    as_json: AsJson = False,
) -> int:
    """Write each goal, round and item as HTML pages that need no server and no network."""
    from evh.analysis.report import reports_of
    from evh.analysis.slices import refuse_unused
    from evh.render.html import files, site

    project = session.project(at)
    reports = reports_of(project, goal_name, by)
    views, errors = reports.views, reports.errors
    refuse_unused(views, by or ())
    without_text: list[Finding] = []
    drawn = site.site(reports, project.revision, without_text)
    pages = {out / name: text for name, text in drawn}
    for path in pages:
        files.check_free(path, "--out")
    # What an earlier report held of an item, a round or a goal must not outlive it.
    goals = {*(view.goal for view in views), *(() if goal_name else site.earlier_goals(out))}
    outdated = {path for goal in goals for path in site.earlier_files(out / goal)} - pages.keys()
    for path, text in pages.items():
        files.write_page(path, text)
    for path in outdated:
        path.unlink()
    for folder in sorted({path.parent for path in outdated}, reverse=True):
        with suppress(OSError):  # It holds other files.
            folder.rmdir()

    has_one_start = (goal_name or len(views) == 1) and not errors
    index = (out / views[0].goal if has_one_start else out) / site.INDEX
    of_rounds = (each.round.evidence for goal in reports.goals for each in goal.rounds)
    damage = findings.having(
        findings.INCOMPLETE, (note for view in of_rounds for note in view.notes)
    )
    notes = list(dict.fromkeys([*(note for view in views for note in view.notes), *damage]))
    notes += dict.fromkeys(without_text) or project.store.exposed(index)
    if open_it:
        notes += _open(index)
    reply = Reported(index=str(index), written=list(map(str, pages)), notes=notes, errors=errors)
    count = sum(path.suffix == ".html" for path in pages)
    said = Doc().line(f"Wrote {counted(count, 'page')}. Start at:").quote("", reply.index)
    output.answer(reply, lambda _: said, as_json, notes)
    return output.exit_code(notes, errors)


def _open(index: Path) -> list[Finding]:
    import webbrowser

    if webbrowser.open(address := index.resolve().as_uri()):
        return []
    return [Finding(findings.NO_BROWSER, "no browser could be started", f"open {address} yourself")]
