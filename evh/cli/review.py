"""evh review"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from evh import findings
from evh.actions.review.session import ReviewOptions, ReviewResult, ReviewSession
from evh.actions.review.sheets import draw_sheet, load_sheet
from evh.cli import output, session
from evh.cli.options import AsJson, Commit, GoalName
from evh.errors import EvhError, missing_extra
from evh.findings import Finding
from evh.render import review as drawing
from evh.render.doc import Doc
from evh.render.sheets import write_sheet


def review(
    goal_name: GoalName = None,
    measure: Annotated[
        str | None, Option(metavar="NAME", help="The measure to label. Default: the deciding one.")
    ] = None,
    arms: Annotated[
        list[str] | None, Option("--arm", metavar="ARM", help="Only this arm. Repeatable.")
    ] = None,
    sample: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Draw so many outputs of each arm. Default: 100."),
    ] = None,
    to: Annotated[
        Path | None,
        Option(metavar="FILE", dir_okay=False, help="Write the sample as a .csv or .xlsx sheet."),
    ] = None,
    source: Annotated[
        Path | None,
        Option(
            "--from", metavar="FILE", exists=True, dir_okay=False, help="Store a sheet's labels."
        ),
    ] = None,
    who: Annotated[
        str | None,
        Option(metavar="NAME", help="The person or model that labels. Default: Git's user.name."),
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="Default: any that is free.")
    ] = None,
    no_open: Annotated[bool, Option("--no-open", help="Start no browser.")] = False,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Label outputs in a browser, or in a sheet for someone else to fill in."""
    options = ReviewOptions(
        goal=goal_name, measure=measure, arms=arms or (), who=who and who.strip(), commit=commit
    )
    options.sample = sample or options.sample
    if to:
        _refuse_beside("--to", {"--from": source, "--who": who, "--port": port, "--commit": commit})
        sheet, rows, choices = draw_sheet(session.project(), options, to)
        write_sheet(rows, choices, to)
        output.answer(sheet, drawing.draw_sheet, as_json, sheet.notes)
    elif source:
        _refuse_beside("--from", {"--sample": sample, "--port": port})
        session.show(load_sheet(session.project(), options, source), drawing.draw_reviewed, as_json)
    else:
        result = _run_app(options, port or 0, opens_browser=not no_open, as_json=as_json)
        session.show(result, drawing.draw_reviewed, as_json)


def _refuse_beside(flag: str, others: dict[str, object]) -> None:
    if other := next((name for name, value in others.items() if value), None):
        raise EvhError(findings.USAGE, f"{other} has no use with {flag}", "give one of them")


def _run_app(
    options: ReviewOptions, port: int, *, opens_browser: bool, as_json: bool
) -> ReviewResult:
    try:
        from evh.review.server import Server
    except ModuleNotFoundError:
        raise missing_extra("review", "the review app") from None

    visit = ReviewSession(session.project(), options)
    server = Server(visit, port)
    with suppress(KeyboardInterrupt):
        greeting = f"Labelling {visit.goal.name} at {server.address}\nCtrl-C ends the visit."
        print(greeting, file=sys.stderr if as_json else sys.stdout, flush=True)
        if not as_json and (remarks := visit.wrong_expected()):
            output.show(drawing.draw_wrong_expected(remarks, Doc()))
        if opens_browser:
            _open(server.address)
        server.run()
    return visit.finish()


def _open(address: str) -> None:
    import webbrowser
    from threading import Thread

    def start() -> None:
        if not webbrowser.open(address):
            message, fix = "no browser could be started", "open the address above yourself"
            output.say("note", Finding(findings.NO_BROWSER, message, fix))

    Thread(target=start, daemon=True).start()  # Some browsers return only when they are closed.
