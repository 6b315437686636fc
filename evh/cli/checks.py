"""evh validate"""

from typing import Annotated

from typer import Option

from evh import findings
from evh.cli import output, session
from evh.cli.options import AsJson, At, Commit, Jobs, Scheduler
from evh.cli.progress import progress_bar
from evh.errors import EvhError
from evh.integrity.validate import validate as check_store
from evh.project.workflows import old_workflows
from evh.render.listings import draw_validation


def validate(
    base: Annotated[
        str | None,
        Option(metavar="REV", help="Also fail if a record or blob that REV has was deleted."),
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Fail on notes too.")] = False,
    recompute: Annotated[
        bool,
        Option(
            "--recompute",
            help="Run the working tree's scorer again, and fail where stored scores differ.",
        ),
    ] = False,
    fix: Annotated[
        bool, Option("--fix", help="Restore reformatted files, and others from Git's history.")
    ] = False,
    at: At = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> int:
    """Check every record and blob. Exit 1 on damage; notes name what a command would clear."""
    if at and (fix or recompute):
        raise EvhError(findings.USAGE, "--fix and --recompute act on the work tree", "drop --at")
    if commit and not fix:
        raise EvhError(findings.USAGE, "only --fix writes something to commit", "add --fix")
    project = session.project(at)
    with progress_bar() as progress:
        if fix or recompute:
            from evh.actions.repair import RepairOptions, repair

            options = RepairOptions(
                base=base,
                fix=fix,
                recompute=recompute,
                jobs=jobs,
                scheduler=scheduler,
                commit=commit,
                progress=progress,
            )
            result = repair(project, options)
        else:
            result = check_store(project, base, progress)
    # The workflow is no part of the store, so --strict does not fail on it.
    output.answer(result, draw_validation, as_json, old_workflows(project))
    return int(bool(result.errors or (strict and result.notes)))
