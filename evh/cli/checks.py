"""evh validate"""

from typing import Annotated

from typer import Option

from evh import findings
from evh.cli import output, session
from evh.cli.options import AsJson, At, Commit, Jobs, Scheduler
from evh.cli.progress import progress_bar
from evh.errors import EvhError
from evh.integrity.validate import Validation
from evh.integrity.validate import validate as check_store
from evh.project.project import Project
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
    project = session.project_to_write(commit) if fix else session.project_to_read(at)
    restored, committed = [], None
    if fix:
        from evh.actions.repair import restore

        restored = restore(project, base)
        committed = (
            session.commit_written(project, "Restore files of the store") if commit else None
        )
    with progress_bar() as bar:
        reply = check_store(project, base, bar)
    reply.restored, reply.commit = restored, committed
    if recompute and not reply.errors:
        _recompute(project, reply, jobs, scheduler)
    output.answer(reply, draw_validation, as_json)
    return int(bool(reply.errors or (strict and reply.notes)))


def _recompute(
    project: Project, reply: Validation, jobs: int | None, scheduler: str | None
) -> None:
    from evh.actions.repair import recompute

    for goal in map(project.goal, project.goal_names()):
        with session.scoring_for(project, goal, jobs, scheduler, keep_going=True) as scoring:
            checked, errors = recompute(scoring)
        reply.recomputed += checked
        reply.errors += errors
