"""Outputs and ready scores in a table: wide, with a column an arm, or long, with a row for each."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from evh import findings
from evh.errors import EvhError
from evh.importers.columns import ArmFields, Columns, RowFilter, arm_fields, loosely
from evh.importers.promptfoo.layout import refuse_report
from evh.importers.results import ID_SEPARATOR, Case, ImportedArm, ImportedTask, Result
from evh.phrases import listed
from evh.project.datasets import input_reader
from evh.records.ids import digest
from evh.records.rows import USAGE_MEASURES
from evh.records.transcripts import Message, as_transcript, last_reply
from evh.store.shelf import Shelf, ShelfList
from evh.tables import composed, parse_json, read_table
from evh.tables.jsonrows import advice_on_rows, read_json_at
from evh.tables.table import Getter, Row, Table

_Passes = dict[str, dict[str, ShelfList[Result]]]
"""By arm, and then by the value of --repeat-field."""
_JSON = (".json", ".jsonl", ".ndjson")


def read_tables(paths: Sequence[Path], columns: Columns) -> ImportedTask:
    if columns.arm and columns.arm_field:
        raise EvhError(findings.USAGE, "--arm and --arm-field both name the arm", "drop one")
    new_pass = partial(ShelfList, Result, Shelf())
    passes: _Passes = defaultdict(lambda: defaultdict(new_pass))
    files: dict[str, str] = {}
    measures: dict[str, list[str]] = {}
    wanted = RowFilter(columns.where)
    for path, file_name in zip(paths, _file_names(paths), strict=True):
        with path.open("rb") as file, _with_advice(path, file, columns):
            table = _open(path, file, columns)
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
            passes=[by_repeat[repeat] for repeat in sorted(by_repeat, key=in_number_order)],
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


def _open(path: Path, file: BinaryIO, columns: Columns) -> Table:
    name = os.fsencode(path).decode(errors="backslashreplace")  # A folder's may not be UTF-8.
    if columns.rows is None:
        return read_table(name, file, columns.wanted)
    if path.suffix.lower() not in _JSON:
        message = f"--rows looks inside a JSON document, and {path} is not one"
        raise EvhError(findings.USAGE, message, "drop --rows")
    return read_json_at(name, file, columns.wanted, columns.rows)


@contextmanager
def _with_advice(path: Path, file: BinaryIO, columns: Columns) -> Iterator[None]:
    """A file that seems to lack its fields may have its rows further in, or be a tool's report."""
    try:
        yield
    except EvhError as error:
        finding, suffix = error.finding, path.suffix.lower()
        if finding.code not in (findings.NO_FIELD, findings.BAD_TABLE) or columns.rows:
            raise
        if suffix in _JSON and (advice := advice_on_rows(str(path), file, columns.wanted)):
            is_top = finding.code == findings.NO_FIELD
            fix = f"{advice}, if the rows are there; else {finding.fix}" if is_top else advice
            raise EvhError(finding.code, finding.message, fix) from None
        file.seek(0)
        if suffix == ".csv" and not columns.names_results:
            refuse_report(path, file.read(65536))
        raise


def _refuse_split_arms(passes: _Passes) -> None:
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

    case_of = case_reader(table, columns)
    arm_of, repeat_of = text_of(columns.arm_field), text_of(columns.repeat_field)
    listed_under_key: Counter[tuple[str, str, str]] = Counter()
    for line, row in rows:
        case, own, repeat = case_of(row, line), arm_of(row, line), repeat_of(row, line)
        if table.key_field and not columns.repeat_field and case.id:
            # The rows that one key lists for one item are its passes.
            item = row[table.key_field], own, case.id
            listed_under_key[item] += 1
            repeat = str(listed_under_key[item])
        for name, source in arms.items():
            messages = (
                transcript_in(table, row, line, *source.messages) if source.messages else None
            )
            output = source.output(row) if source.output else last_reply(messages or [])
            result = Result(
                case=case, output=output, has_output=output is not None, messages=messages
            )
            if (source.output or source.messages) and output is None:
                result.error = f"{Path(table.name).name} has no output for this item"
            for measure, (field, get) in source.scores.items():
                add_number(result, measure, table.number(get(row), line, field), field)
            arm = f"{own}/{name}" if own and name else own or name
            yield composed(arm), source, repeat, result


def transcript_in(
    table: Table, row: Row, line: int, field: str, get: Getter
) -> list[Message] | None:
    value, place = get(row), f"{table.place(line)}: {field}"
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):  # A cell holds text.
        value = parse_json(value.encode(), place)
    try:
        return None if value in (None, "") else as_transcript(value)
    except ValueError as error:
        fix = "name a field with a list of messages, in OpenAI's or Anthropic's shape"
        raise EvhError(findings.BAD_CELL, f"{place} is no transcript: {error}", fix) from None


def add_number(result: Result, measure: str, number: float | None, field: str) -> None:
    if measure in ("seconds", "cost_usd"):
        setattr(result, measure, number)
    elif measure == "tokens":
        result.tokens = None if number is None else round(number)
    elif number is None:
        result.gaps[measure] = f"the imported field {field} has no number"
    else:
        result.measures[measure] = number


def _usual_id(table: Table, columns: Columns) -> list[str]:
    # In the results of a batch API, `id` is the request's, and differs in every batch.
    is_batch = table.has("custom_id") and (table.has("response") or table.has("result"))
    keyed = [table.key_field] if table.key_field not in (None, columns.arm_field) else []
    usual = ["custom_id"] if is_batch else ["id", "custom_id", *keyed]
    return [name for name in usual if name and table.has(name)][:1]


def case_reader(table: Table, columns: Columns) -> Callable[[Row, int], Case]:
    def getter(given: str | None, usual: str) -> Getter | None:
        return table.field(given or usual) if given or table.has(usual) else None

    id_fields = columns.ids or _usual_id(table, columns)
    get_ids = [(name, table.field(name)) for name in id_fields]
    joins_by_input = not columns.ids and id_fields == ["custom_id"]
    get_input = input_reader(table, columns.inputs) if columns.inputs else getter(None, "input")
    if not get_ids and not get_input:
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
            id=ID_SEPARATOR.join([table.text(get(row), line, name) for name, get in get_ids])
            or None,
            joins_by_input=joins_by_input,
            input=value,
            expected=get_expected(row) if get_expected else None,
            context=get_context(row) if get_context else None,
            meta=meta,
            place=table.place(line),
        )

    return case_of


def in_number_order(repeat: str) -> tuple[int, str]:
    return len(repeat), repeat
