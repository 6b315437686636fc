"""evh import"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from evh.actions.importing.goal import goal_for, scorer_named
from evh.actions.importing.plan import Import, Imported, ImportOptions, write_all
from evh.analysis.leaderboard import leaderboard_of
from evh.analysis.reader import Reader
from evh.cli import session
from evh.cli.options import AsJson, Commit, Jobs, KeepGoing, RoundName, Scheduler
from evh.importers.columns import Columns
from evh.importers.sources import read_sources
from evh.phrases import listed
from evh.project.project import Project
from evh.render.doc import Doc
from evh.render.listings import draw_imported
from evh.render.views import draw_view


def _field(help_text: str, flag: str, metavar: str = "FIELD") -> object:
    return Option(flag, metavar=metavar, help=help_text)


def import_files(
    files: Annotated[
        list[Path],
        Argument(
            exists=True,
            metavar="FILE",
            help="Tables, or logs of Inspect, lm-eval or promptfoo, or folders of logs.",
        ),
    ],
    goal: Annotated[
        str | None,
        Option(
            metavar="GOAL",
            help="The goal. It is made if absent. Default: the task's or the file's name.",
        ),
    ] = None,
    id_field: Annotated[
        str | None,
        _field("The item's id. Default: `id`, else a digest of the input.", "--id"),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        _field("The item's input. Without one, rows join the dataset by id.", "--input"),
    ] = None,
    expected: Annotated[str | None, _field("The label.", "--expected")] = None,
    context: Annotated[str | None, _field("Context for the scorer.", "--context")] = None,
    meta: Annotated[list[str] | None, _field("A field to slice by. Repeatable.", "--meta")] = None,
    outputs: Annotated[
        list[str] | None, _field("An arm's output. Repeatable.", "--output", "[ARM=]FIELD")
    ] = None,
    scores: Annotated[
        list[str] | None, _field("A ready score. Repeatable.", "--score", "[ARM=]FIELD")
    ] = None,
    arm: Annotated[str | None, _field("The name of the one arm.", "--arm", "NAME")] = None,
    arm_field: Annotated[
        str | None, _field("The field that names each row's arm.", "--arm-field")
    ] = None,
    repeat_field: Annotated[
        str | None, _field("The field that numbers each row's pass.", "--repeat-field")
    ] = None,
    where: Annotated[
        list[str] | None, _field("Take only such rows. Repeatable.", "--where", "FIELD=VALUE")
    ] = None,
    arm_prefix: Annotated[
        str, Option(metavar="TEXT", help="Put this before each arm's name.")
    ] = "",
    scorer: Annotated[
        str | None,
        Option(metavar="FILE", help="Score the outputs: a .py file, a rubric or builtin:NAME."),
    ] = None,
    better: Annotated[
        Literal["higher", "lower"] | None, Option(help="A new goal's direction. Default: higher.")
    ] = None,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="A new goal's dataset. Default: the goal's name.")
    ] = None,
    replacing: Annotated[
        bool, Option("--replace", help="Supersede an arm that has other content.")
    ] = False,
    round_name: RoundName = None,
    keep_going: KeepGoing = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Store outputs or scores that were made elsewhere. Dots in a field reach inside objects."""
    project = session.project_to_write(commit)
    columns = Columns(
        id_field, inputs or (), expected, context, meta or (), outputs or (), scores or (),
        arm, arm_field, repeat_field, where or (),
    )  # fmt: skip
    scorer = scorer and scorer_named(project, scorer, Path.cwd())
    known = project.goal(goal) if goal and goal in project.goal_names() else None
    tasks, notes = read_sources(files, columns, goal, project.redactor(known).text)
    options = ImportOptions(better, round_name, arm_prefix, replacing)
    with project.store.locked():
        goals = {name: goal_for(project, name, scorer, dataset, better) for name in tasks}
        first, _ = next(iter(goals.values()))
        with session.scoring_for(project, first, jobs, scheduler, keep_going=keep_going) as scoring:
            plans = [
                Import(replace(scoring, goal=goals[name][0]), task, options)
                for name, task in tasks.items()
            ]
        done = write_all(plans)
    notes += [note for _, said in goals.values() for note in said]
    notes += [note for plan in plans for note in plan.notes]
    reply = Imported(goals=done, written=[entry.path for entry in project.store.added], notes=notes)
    session.finish(
        project, reply, lambda reply: _draw(project, reply), commit=commit, as_json=as_json
    )


def _draw(project: Project, reply: Imported) -> Doc:
    doc = draw_imported(Doc(), reply)
    for each in reply.goals:
        if each.rescored:
            doc.line(f"Scored with the scorer of {each.goal}: {listed(each.rescored)}.")
    for each in reply.goals:
        if each.arms or each.rescored:
            view = leaderboard_of(Reader(project, project.goal(each.goal))).view
            draw_view(doc.heading(view.goal), view)
            reply.notes += view.notes
    return doc
