"""From what was named on the command line to tasks, by the names of their goals."""

from collections.abc import Sequence
from pathlib import Path

from evh.errors import EvhError, Finding
from evh.importers.logs import is_log, read_logs
from evh.importers.results import ImportedTask
from evh.importers.table import Columns, read_tables
from evh.records.ids import slug


def read_sources(
    paths: Sequence[Path], columns: Columns, goal: str | None
) -> tuple[dict[str, ImportedTask], list[Finding]]:
    if not any(path.is_dir() or is_log(path) for path in paths):
        task = read_tables(paths, columns)
        return {goal or slug(task.name, 48): task}, []
    if len(columns.inputs) > 1 or columns != Columns(columns.id, columns.inputs, arm=columns.arm):
        message = "a log names its own outputs, scores and labels"
        raise EvhError("usage", message, "keep only --id, one --input, --arm and --arm-prefix")
    input_field = columns.inputs[0] if columns.inputs else None
    tasks, notes = read_logs(paths, id_field=columns.id, input_field=input_field)
    if columns.arm:
        if any(len(task.arms) > 1 for task in tasks):
            raise EvhError(
                "usage", "--arm names one arm, and these logs hold several", "use --arm-prefix"
            )
        for task in tasks:
            task.arms[0].name = columns.arm
    if goal and len(tasks) == 1:
        return {goal: tasks[0]}, notes
    named: dict[str, ImportedTask] = {}
    for task in tasks:
        stem = "-".join(filter(None, (goal, slug(task.name, 45))))[:45]
        name = next(
            n for n in (stem, *(f"{stem}-{i}" for i in range(2, len(tasks) + 1))) if n not in named
        )
        named[name] = task
    return named, notes
