"""evh forget"""

from typing import Annotated

from typer import Option

from evh.actions.forgetting.forget import ForgetOptions, ForgetResult
from evh.actions.forgetting.forget import forget as forget_text
from evh.cli import output, session
from evh.cli.options import AsJson, Commit, Why
from evh.cli.progress import progress_bar
from evh.phrases import counted
from evh.render.doc import Doc

_MOST_LISTED = 20


def forget(
    item: Annotated[
        list[str] | None,
        Option(
            metavar="ID", help="Erase this item's text, and its row in the dataset. Repeatable."
        ),
    ] = None,
    older_than: Annotated[
        str | None,
        Option(metavar="AGE", help="Erase the text of runs older than this, such as 90d."),
    ] = None,
    goal_name: Annotated[
        str | None,
        Option(
            "--goal", metavar="GOAL", help="Whose item an id means, or whose runs to erase by age."
        ),
    ] = None,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="Which dataset's item an id means.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would go; write nothing.")
    ] = False,
    why: Why = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> int:
    """Erase text and keep the numbers. Exit 1 if a file outside Git's history still has it."""
    with progress_bar() as progress:
        options = ForgetOptions(
            items=item or (),
            older_than=older_than,
            goal=goal_name,
            dataset=dataset,
            why=why,
            dry_run=dry_run,
            commit=commit,
            progress=progress,
        )
        result = forget_text(session.project(keeps_index=False), options)
    session.show(result, _draw, as_json)
    for each in result.left:
        output.say("error", each)
    return int(bool(result.left) and not dry_run)


def _draw(result: ForgetResult) -> Doc:
    doc, files = Doc(), result.files
    what = [counted(len(result.items), "item")] if result.items else []
    what += [counted(len(result.expired), "old record")] if result.expired else []
    if not files and not result.written:
        doc.line(
            "No text is left to erase."
            if result.items or not result.expired
            else f"{what[0]} had no text of their own."
        )
    else:
        verb, whose = "Would erase" if result.dry_run else "Erased", " and ".join(what)
        text = f"the text of {whose}" if whose else "leftover text"
        shown = files if result.dry_run else files[:_MOST_LISTED]
        doc.line(f"{verb} {text} from {counted(len(files), 'file')}{':' if files else '.'}")
        doc.bullets(
            [*shown, *[f"and {len(files) - len(shown):,} more"] * (shown != files)], "faint"
        )
    if result.left and not result.dry_run:
        doc.line(f"{counted(len(result.left), 'place')} could not be cleaned.", "bad")
    elif result.searched:
        doc.line(f"A search for {counted(result.searched, 'piece')} of it found none in any file.")
    elif not result.dry_run:
        doc.line("Other files were not searched: no text that is distinct enough is known.")
    return doc
