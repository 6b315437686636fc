"""evh import"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from evh.actions.importing import files as action
from evh.actions.importing.goal import scorer_named
from evh.actions.importing.plan import ImportOptions
from evh.cli import session
from evh.cli.options import AsJson, Commit, Jobs, KeepGoing, RoundName, Scheduler
from evh.cli.progress import progress_bar
from evh.importers.columns import Columns
from evh.render.imports import draw_imported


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
    ids: Annotated[
        list[str] | None,
        _field("The item's id; several make one. Default: `id` or `custom_id`.", "--id"),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        _field("The item's input. Without one, rows join the dataset by id.", "--input"),
    ] = None,
    expected: Annotated[str | None, _field("The expected value.", "--expected")] = None,
    context: Annotated[str | None, _field("Context for the scorer.", "--context")] = None,
    meta: Annotated[list[str] | None, _field("A field to slice by. Repeatable.", "--meta")] = None,
    outputs: Annotated[
        list[str] | None, _field("An arm's output. Repeatable.", "--output", "[ARM=]FIELD")
    ] = None,
    messages: Annotated[
        list[str] | None,
        _field(
            "An arm's transcript. With no --output, its last reply is the output. Repeatable.",
            "--messages",
            "[ARM=]FIELD",
        ),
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
    rows: Annotated[
        str | None,
        _field("Where in a JSON document the rows are, listed or keyed by id.", "--rows", "PATH"),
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
    project = session.project()
    columns = Columns(
        ids=ids or (),
        inputs=inputs or (),
        expected=expected,
        context=context,
        meta=meta or (),
        outputs=outputs or (),
        messages=messages or (),
        scores=scores or (),
        arm=arm,
        arm_field=arm_field,
        repeat_field=repeat_field,
        where=where or (),
        rows=rows,
    )
    scorer = scorer and scorer_named(project, scorer, Path.cwd())
    with progress_bar() as progress:
        options = ImportOptions(
            columns=columns,
            goal=goal,
            dataset=dataset,
            scorer=scorer,
            better=better,
            round=round_name,
            arm_prefix=arm_prefix,
            replace=replacing,
            keep_going=keep_going,
            jobs=jobs,
            scheduler=scheduler,
            commit=commit,
            progress=progress,
        )
        result = action.import_files(project, files, options)
    session.show(result, draw_imported, as_json)
