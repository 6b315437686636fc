"""From what was named on the command line to tasks, by the names of their goals."""

from collections.abc import Callable, Sequence
from pathlib import Path

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.columns import Columns
from evh.importers.logs import is_log, read_logs
from evh.importers.results import ImportedTask
from evh.importers.table import read_tables
from evh.phrases import listed
from evh.records.ids import digest, free_name, slug

_LONGEST_NAME = 44
"""A goal's name may have 48 characters, which leaves room for a number."""


def read_sources(
    paths: Sequence[Path],
    columns: Columns,
    goal: str | None,
    redact: Callable[[str], str],
    parts: Sequence[str] = (),
) -> tuple[dict[str, ImportedTask], list[Finding]]:
    """Where `goal` is a suite, `parts` are its goals, and a task goes into the one of its name."""
    if not any(path.is_dir() or _is_read_as_log(path, columns) for path in paths):
        task = read_tables(list({path.resolve(): path for path in paths}.values()), columns)
        return {goal or _goal_name(None, redact(task.name)): task}, []
    input_field = columns.inputs[0] if columns.inputs else None
    tasks, notes = read_logs(paths, id_fields=columns.ids, input_field=input_field, redact=redact)
    if len(columns.inputs) > 1 or columns != Columns(
        ids=columns.ids, inputs=columns.inputs, arm=columns.arm
    ):
        message = "a log names its own outputs, transcripts, scores and labels"
        raise EvhError(
            findings.USAGE, message, "keep only --id, one --input, --arm and --arm-prefix"
        )
    for task in tasks if columns.arm else ():
        if len(task.arms) > 1:
            arms = listed(redact(arm.name) for arm in task.arms)
            message = f"--arm names one arm, and these logs hold several: {arms}"
            raise EvhError(findings.USAGE, message, "use --arm-prefix")
        task.arms[0].name, task.arms[0].plain_name = columns.arm or "", None
    if goal and len(tasks) == 1 and not parts:
        return {goal: tasks[0]}, notes
    named: dict[str, ImportedTask] = {}
    for task in tasks:
        plain, stem = (_goal_name(prefix, redact(task.name)) for prefix in (None, goal))
        stem = plain if plain in parts and stem not in parts else stem
        named[free_name(stem, lambda name: name not in named)] = task
    return named, notes


def _is_read_as_log(path: Path, columns: Columns) -> bool:
    """A log of one row a line is a table too, for someone who names its fields."""
    has_lines = path.suffix.lower() in (".jsonl", ".ndjson")
    is_table = columns.rows or (columns.names_results and has_lines)
    return not is_table and is_log(path)


def _goal_name(prefix: str | None, task: str) -> str:
    """A long name is cut between words. Tasks of a suite differ at the end, hence the digest."""
    name = "-".join(filter(None, (prefix, slug(task, 200))))
    if len(name) <= _LONGEST_NAME:
        return name
    start = name[: _LONGEST_NAME - 6]
    return f"{start[: max(start.rfind('-'), start.rfind('_'), 24)].rstrip('-_')}-{digest(name)[:6]}"
