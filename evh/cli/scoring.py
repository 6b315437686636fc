"""evh score-preview, evh rescore"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evh import findings
from evh.analysis.goal_choice import choose_goal
from evh.analysis.rounds import find_round
from evh.cli import output, session
from evh.cli.options import AsJson, Commit, GoalName, Jobs, KeepGoing, RoundName, Scheduler, Why
from evh.errors import EvhError
from evh.records.runs import Run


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
    project = session.project_to_read(keeps_index=False)
    goal = choose_goal(project, goal_name, round_name=round_name)
    chosen = find_round(project.store.ledger(goal.name), round_name) if round_name else None
    with session.scoring_for(project, goal, jobs, scheduler, keep_going=keep_going) as scoring:
        # Imported while the scorer's process starts.
        from evh.actions.preview import preview
        from evh.render.scoring import draw_preview

        previewed = preview(scoring, chosen)
    reply = previewed.preview
    drawn = draw_preview(reply)
    if html:
        write_page(html, preview_page(previewed))
        drawn.line(f"This preview as a page: {html}")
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
        Path | None, Option(metavar="FILE", help="Score against these labels. Needs --out.")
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
    """Score stored outputs again with the working tree's scorer. No system or model is called."""
    if sum(map(bool, (ids, round_name, dataset_id, base))) > 1:
        raise EvhError(
            findings.USAGE,
            "run ids, --round, --dataset-id and --base each choose the runs",
            "give one of them",
        )
    project = session.project_to_write(commit)
    if reference and not out:
        fix = f"add --out {project.store.folder}/runs-other-labels"
        raise EvhError(findings.USAGE, "scores against other labels must be set aside", fix)
    if ids and not goal_name:
        goal_name = project.store.find(ids[0], Run, "measured run").record.goal
    goal = choose_goal(
        project, goal_name, arm=arms[0] if arms else None, round_name=round_name, dataset=dataset_id
    )
    chosen = find_round(project.store.ledger(goal.name), round_name) if round_name else None
    with session.scoring_for(project, goal, jobs, scheduler, keep_going=keep_going) as scoring:
        from evh.actions.rescore import Rescoring, read_reference
        from evh.actions.rounds import rescore_round
        from evh.actions.targets import runs_to_rescore
        from evh.render.scoring import draw_rescored

        runs = runs_to_rescore(
            project,
            goal,
            chosen=chosen,
            arms=arms or (),
            ids=ids or (),
            dataset=dataset_id,
            base=base,
        )
        labels = read_reference(project, goal, reference) if reference else None
        entered = None if out else chosen
        rescoring = Rescoring(
            scoring, session.reason(project, goal, why), entered, labels, out
        ).plan(runs)
    reply = rescore_round(rescoring, entered) if entered else rescoring.write()
    session.finish(project, reply, draw_rescored, commit=commit, as_json=as_json)
