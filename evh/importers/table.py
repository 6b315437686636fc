"""Outputs and ready scores in a table: wide, with a column an arm, or long, with a row for each."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evh.errors import EvhError
from evh.importers.results import Case, ImportedArm, ImportedTask, Result
from evh.project.datasets import input_reader
from evh.tables import Table, read_table

Getter = Callable[[dict[str, Any]], Any]


@dataclass
class Columns:
    """Which fields hold what: outputs and scores as `[ARM=]FIELD`, `where` as `FIELD=VALUE`."""

    id: str | None = None
    inputs: Sequence[str] = ()
    expected: str | None = None
    context: str | None = None
    meta: Sequence[str] = ()
    outputs: Sequence[str] = ()
    scores: Sequence[str] = ()
    arm: str | None = None
    arm_field: str | None = None
    repeat_field: str | None = None
    where: Sequence[str] = ()

    @property
    def wanted(self) -> list[str]:
        named = [self.id, self.expected, self.context, self.arm_field, self.repeat_field]
        named += [
            *self.inputs,
            *self.meta,
            *(s.rpartition("=")[2] for s in (*self.outputs, *self.scores)),
        ]
        return [*filter(None, named), "id", "input", "expected", "output"]


@dataclass
class _Source:
    """The fields of one arm."""

    output: Getter | None
    scores: dict[str, tuple[str, Getter]]


def read_tables(paths: Sequence[Path], columns: Columns) -> ImportedTask:
    if columns.arm and columns.arm_field:
        raise EvhError("usage", "--arm and --arm-field both name the arm", "drop one")
    passes: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    files: dict[str, str] = {}
    measures: dict[str, dict[str, None]] = defaultdict(dict)
    for path in paths:
        with path.open("rb") as file:
            table = read_table(str(path), file, columns.wanted)
            sources = _sources(table, columns, path.stem if len(paths) > 1 else None)
            for arm, repeat, result in _results(table, columns, sources):
                passes[arm][repeat].append(result)
                files.setdefault(arm, path.name)
                measures[arm].update(dict.fromkeys([*result.measures, *result.gaps]))
    if not passes:
        fix = "check --where" if columns.where else "add at least one row"
        raise EvhError("no-rows", f"{paths[0]} has no rows to import", fix)
    arms = [
        ImportedArm(
            name=arm,
            config={},
            passes=[by_repeat[repeat] for repeat in sorted(by_repeat, key=_in_number_order)],
            tool="table",
            file=files[arm],
            scorer=sorted(measures[arm]) or None,
        )
        for arm, by_repeat in passes.items()
    ]
    every = list({name: None for names in measures.values() for name in names})
    return ImportedTask(name=paths[0].stem, measures=every, arms=arms, notes=[])


def _sources(table: Table, columns: Columns, file_name: str | None) -> dict[str, _Source]:
    outputs = [_split(table, each) for each in columns.outputs]
    scores = [_split(table, each) for each in columns.scores]
    stem = Path(table.name).stem
    if not outputs and table.has("output"):
        outputs = [] if any(arm for arm, _ in scores) else [(None, "output")]
    if not outputs and not scores:
        message = f"nothing says where {table.name} has its outputs or scores"
        raise EvhError("no-field", message, "add --output FIELD, or --score FIELD")
    named = columns.arm or ("" if columns.arm_field else None)
    sources: dict[str, _Source] = {}
    for arm, field in outputs:
        lone = named if named is not None else file_name or (stem if field == "output" else field)
        name = arm or (lone if len(outputs) == 1 else field)
        if name in sources:
            raise EvhError("usage", f"two --output flags are for the arm {name!r}", "drop one")
        sources[name] = _Source(table.field(field), {})
    # With one score an arm, its column is named after the arm, and the measure needs a name.
    one_each = len({arm for arm, _ in scores}) == len(scores) > 1
    same_name = len({field.rpartition(".")[2] for _, field in scores}) == 1
    for arm, field in scores:
        if arm is None and len(sources) > 1:
            raise EvhError(
                "usage", f"--score {field} could be any arm's", "write --score ARM=FIELD"
            )
        name = arm or next(iter(sources), stem if named is None else named)
        measure = field if table.key(field) else field.rpartition(".")[2]
        measure = "score" if one_each and not same_name else measure
        sources.setdefault(name, _Source(None, {})).scores[measure] = (field, table.field(field))
    return sources


def _results(
    table: Table, columns: Columns, sources: dict[str, _Source]
) -> Iterator[tuple[str, str, Result]]:
    def text_of(field: str | None) -> Callable[[dict[str, Any], int], str]:
        get = table.field(field) if field else None
        return lambda row, line: table.text(get(row), line, field) if get and field else ""

    case_of, wanted = _case_reader(table, columns), _filter(table, columns.where)
    arm_of, repeat_of = text_of(columns.arm_field), text_of(columns.repeat_field)
    for line, row in table:
        if not wanted(row, line):
            continue
        case = case_of(row, line)
        for name, source in sources.items():
            output = source.output(row) if source.output else None
            result = Result(case=case, output=output, has_output=output is not None)
            if source.output and output is None and not source.scores:
                result.error = f"{Path(table.name).name} has no output for this item"
            for measure, (field, get) in source.scores.items():
                _record(result, measure, table.number(get(row), line, field), field)
            yield "/".join(filter(None, (arm_of(row, line), name))), repeat_of(row, line), result


def _record(result: Result, measure: str, number: float | None, field: str) -> None:
    if measure in ("seconds", "cost_usd"):
        setattr(result, measure, number)
    elif measure == "tokens":
        result.tokens = None if number is None else round(number)
    elif number is None:
        result.gaps[measure] = f"the imported field {field} has no number"
    else:
        result.measures[measure] = number


def _case_reader(table: Table, columns: Columns) -> Callable[[dict[str, Any], int], Case]:
    def getter(given: str | None, usual: str) -> Getter | None:
        return table.field(given or usual) if given or table.has(usual) else None

    get_id = getter(columns.id, "id")
    get_input = input_reader(table, columns.inputs) if columns.inputs else getter(None, "input")
    if not get_id and not get_input:
        message = f"nothing says which item a row of {table.name} is about"
        raise EvhError("no-field", message, "add --input FIELD, or --id FIELD")
    get_expected, get_context = (
        getter(columns.expected, "expected"),
        getter(columns.context, "context"),
    )
    get_own_meta = None if columns.meta else getter(None, "meta")
    meta = {name: table.field(name) for name in columns.meta}

    def case_of(row: dict[str, Any], line: int) -> Case:
        value = get_input(row) if get_input else None
        if get_input and value is None:
            raise EvhError(
                "no-input", f"{table.place(line)} has no input", "fill it in, or remove the row"
            )
        own = get_own_meta(row) if get_own_meta else None
        return Case(
            id=table.text(get_id(row), line, columns.id or "id") if get_id else None,
            input=value,
            expected=get_expected(row) if get_expected else None,
            context=get_context(row) if get_context else None,
            meta=own
            if isinstance(own, dict)
            else {n: v for n, get in meta.items() if (v := get(row)) is not None},
            place=table.place(line),
        )

    return case_of


def _filter(table: Table, conditions: Sequence[str]) -> Callable[[dict[str, Any], int], bool]:
    """A row must meet a condition on each named field; several on one field are alternatives."""
    allowed = defaultdict(set)
    for condition in conditions:
        field, equals, value = condition.partition("=")
        if not equals:
            raise EvhError(
                "usage", f"--where {condition} has no value", "write --where FIELD=VALUE"
            )
        allowed[field].add(_folded(value.strip()))
    getters = {field: table.field(field) for field in allowed}

    def meets(row: dict[str, Any], line: int, field: str) -> bool:
        cell = getters[field](row)
        return (
            _folded("" if cell in (None, "") else table.text(cell, line, field)) in allowed[field]
        )

    return lambda row, line: all(meets(row, line, field) for field in allowed)


def _folded(text: str) -> str:
    """A spreadsheet saves `true` as `TRUE`."""
    return text.lower() if text.lower() in ("true", "false") else text


def _split(table: Table, given: str) -> tuple[str | None, str]:
    if "=" not in given or table.has(given):
        return None, given
    arm, _, field = given.rpartition("=")
    return arm or None, field


def _in_number_order(repeat: str) -> tuple[int, str]:
    return len(repeat), repeat
