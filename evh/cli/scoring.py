"""evh score-preview, evh rescore"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evh.cli import output, session
from evh.cli.options import AsJson, Commit, GoalName, Jobs, KeepGoing, RoundName, Scheduler, Why
from evh.cli.progress import progress_bar


def score_preview(
    goal_name: GoalName = None,
    round_name: RoundName = None,
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the preview as a page, with its items."),
    ] = None,
    keep_going: KeepGoing = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Show what the working tree's scorer, labels and limits would change. Stores nothing."""
    if html:
        from evh.render.html.diff import preview_page
        from evh.render.html.files import check_free, write_page

        check_free(html, "--html")
    from evh.actions.preview import PreviewOptions, preview
    from evh.render.scoring import draw_preview

    with progress_bar() as progress:
        options = PreviewOptions(
            goal=goal_name,
            round=round_name,
            keep_going=keep_going,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
        previewed = preview(project := session.project(keeps_index=False), options)
    reply = previewed.preview
    drawn = draw_preview(reply)
    if html:
        write_page(html, preview_page(previewed))
        drawn.line(f"This preview as a page: {html}")
        reply.notes += project.store.exposed(html)
    output.answer(reply, lambda _: drawn, as_json, [*reply.notes, *reply.after.notes])


def rescore(
    ids: Annotated[
        list[str] | None,
        Argument(metavar="RUN", help="Measured runs, by id. Default: the goal's."),
    ] = None,
    goal_name: GoalName = None,
    arms: Annotated[
        list[str] | None, Option("--arm", metavar="ARM", help="Only this arm. Repeatable.")
    ] = None,
    round_name: RoundName = None,
    dataset_id: Annotated[
        str | None,
        Option(metavar="NAME", help="Every run on this dataset that Git keeps, earlier ones too."),
    ] = None,
    base: Annotated[
        str | None,
        Option(metavar="REV", help="Also the runs that were the results at this revision."),
    ] = None,
    reference: Annotated[
        Path | None,
        Option(metavar="FILE", help="Score against these expected values. Needs --out."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Set the re-scores aside here, where no view reads them."),
    ] = None,
    why: Why = None,
    keep_going: KeepGoing = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Score stored outputs again with the working tree's scorer. No arm or judge is called."""
    from evh.actions.rescore import RescoreOptions, rescore
    from evh.render.scoring import draw_rescored

    with progress_bar() as progress:
        options = RescoreOptions(
            goal=goal_name,
            arms=arms or (),
            ids=ids or (),
            round=round_name,
            dataset=dataset_id,
            base=base,
            reference=reference,
            out=out,
            why=why,
            keep_going=keep_going,
            jobs=jobs,
            scheduler=scheduler,
            commit=commit,
            progress=progress,
        )
        result = rescore(session.project(), options)
    session.show(result, draw_rescored, as_json)
