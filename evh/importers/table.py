"""Outputs and ready scores in a table: wide, with a column an arm, or long, with a row for each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from evh import findings
from evh.errors import EvhError
from evh.importers.columns import ArmFields, Columns, RowFilter, arm_fields, loosely
from evh.importers.results import Case, ImportedArm, ImportedTask, Result
from evh.phrases import listed
from evh.project.datasets import input_reader
from evh.records.ids import digest
from evh.records.rows import USAGE_MEASURES
from evh.tables import read_table
from evh.tables.table import Getter, Row, Table


def read_tables(paths: Sequence[Path], columns: Columns) -> ImportedTask:
    if columns.arm and columns.arm_field:
        raise EvhError(findings.USAGE, "--arm and --arm-field both name the arm", "drop one")
    passes: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    files: dict[str, str] = {}
    measures: dict[str, list[str]] = {}
    wanted = RowFilter(columns.where)
    for path, file_name in zip(paths, _file_names(paths), strict=True):
        with path.open("rb") as file:
            table = read_table(str(path), file, columns.wanted)
            table.refuse_if_empty()
            fields = arm_fields(table, columns, file_name)
            for arm, source, repeat, result in _results(table, wanted.rows(table), columns, fields):
                passes[arm][repeat].append(result)
                if arm not in files:
                    files[arm] = path.name
                    measures[arm] = [name for name in source.scores if name not in USAGE_MEASURES]
    wanted.refuse_unmet(listed(map(str, paths), 3))
    if not passes:
        message = f"no row of {listed(map(str, paths), 3)} meets every --where at once"
        raise EvhError(findings.NO_ROWS, message, "drop one of the conditions")
    if columns.arm_field:
        _refuse_split_arms(passes)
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
    return ImportedTask(
        name=paths[0].stem, measures=every, arms=arms, notes=[*wanted.near_misses()]
    )


def _refuse_split_arms(passes: dict[str, dict[str, list[Result]]]) -> None:
    """`Small` beside `small` is a slip, unless both answer some item."""

    def items(arm: str) -> set[tuple[str, str]]:
        cases = ((n, result.case) for n, results in passes[arm].items() for result in results)
        return {(repeat, case.id or digest(case.input)) for repeat, case in cases}

    spellings: dict[str, str] = {}
    for arm in passes:
        first = spellings.setdefault(loosely(arm), arm)
        if first != arm and items(first).isdisjoint(items(arm)):
            one, other = (
                f"{name!a} ({next(iter(passes[name].values()))[0].case.place})"
                for name in (first, arm)
            )
            message = f"the arms {one} and {other} look like one arm, spelled in two ways"
            raise EvhError(findings.AMBIGUOUS_ARM, message, "spell them alike, or plainly apart")


def _file_names(paths: Sequence[Path]) -> Sequence[str | None]:
    """What tells several files apart: their names, else their folders', else both."""
    if len(paths) == 1:
        return [None]
    stems, folders = [path.stem for path in paths], [p.absolute().parent.name for p in paths]
    both = [f"{folder}/{path.name}" for folder, path in zip(folders, paths, strict=True)]
    distinct = (names for names in (stems, folders, both) if len(set(names)) == len(paths))
    return next(distinct, [path.as_posix() for path in paths])


def _results(
    table: Table, rows: Iterable[tuple[int, Row]], columns: Columns, arms: dict[str, ArmFields]
) -> Iterator[tuple[str, ArmFields, str, Result]]:
    def text_of(field: str | None) -> Callable[[Row, int], str]:
        get = table.field(field) if field else None
        return lambda row, line: table.text(get(row), line, field) if get and field else ""

    case_of = _case_reader(table, columns)
    arm_of, repeat_of = text_of(columns.arm_field), text_of(columns.repeat_field)
    for line, row in rows:
        case, own = case_of(row, line), arm_of(row, line)
        for name, source in arms.items():
            output = source.output(row) if source.output else None
            result = Result(case=case, output=output, has_output=output is not None)
            if source.output and output is None:
                result.error = f"{Path(table.name).name} has no output for this item"
            for measure, (field, get) in source.scores.items():
                _record(result, measure, table.number(get(row), line, field), field)
            arm = f"{own}/{name}" if own and name else own or name
            yield arm, source, repeat_of(row, line), result


def _record(result: Result, measure: str, number: float | None, field: str) -> None:
    if measure in ("seconds", "cost_usd"):
        setattr(result, measure, number)
    elif measure == "tokens":
        result.tokens = None if number is None else round(number)
    elif number is None:
        result.gaps[measure] = f"the imported field {field} has no number"
    else:
        result.measures[measure] = number


def _case_reader(table: Table, columns: Columns) -> Callable[[Row, int], Case]:
    def getter(given: str | None, usual: str) -> Getter | None:
        return table.field(given or usual) if given or table.has(usual) else None

    get_id = getter(columns.id, "id")
    get_input = input_reader(table, columns.inputs) if columns.inputs else getter(None, "input")
    if not get_id and not get_input:
        message = f"nothing says which item a row of {table.name} is about"
        fix = f"add --input FIELD or --id FIELD; it has {listed(table.names, 12)}"
        raise EvhError(findings.NO_FIELD, message, fix)
    get_expected, get_context = (
        getter(columns.expected, "expected"),
        getter(columns.context, "context"),
    )
    names = columns.meta or (["meta"] if table.has("meta") else [])
    get_meta = {name: table.field(name) for name in names}

    def case_of(row: Row, line: int) -> Case:
        value = get_input(row) if get_input else None
        if get_input and value is None:
            raise EvhError(
                findings.NO_INPUT,
                f"{table.place(line)} has no input",
                "fill it in, or remove the row",
            )
        meta = {name: cell for name, get in get_meta.items() if (cell := get(row)) is not None}
        if isinstance(meta.get("meta"), dict):
            meta = meta.pop("meta") | meta
        return Case(
            id=table.text(get_id(row), line, columns.id or "id") if get_id else None,
            input=value,
            expected=get_expected(row) if get_expected else None,
            context=get_context(row) if get_context else None,
            meta=meta,
            place=table.place(line),
        )

    return case_of


def _in_number_order(repeat: str) -> tuple[int, str]:
    return len(repeat), repeat
