"""Sheets of outputs for people to label: the rows that go out, and the labels that come back."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from evh import findings
from evh.analysis.goal_choice import choose_goal
from evh.analysis.items.details import ItemView
from evh.analysis.labels import GoalLabels
from evh.analysis.reader import Reader
from evh.analysis.review.outputs import Output, Outputs
from evh.analysis.review.question import Question
from evh.errors import EvhError
from evh.phrases import counted, listed, one_line
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.ids import as_text, digest
from evh.records.labels import Label, LabelKey
from evh.records.runs import Run
from evh.store.labels import current_labels
from evh.tables import composed, read_table, spelled_as
from evh.tables.numbers import parse_number

_MOST_IN_A_CELL = 30_000
"""Excel holds 32,767 characters."""
_REF = re.compile(r"evh-(?P<run>[0-9a-f]{8})-(?P<measure>[0-9a-f]{4})-(?P<output>[0-9a-f]{10})")
_FIELDS = ("id", "label", "ref", "input", "output", "note", "arm", "who")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NUMBER_OR_DATE = re.compile(rf"(?=.*\d)([\W\d_]|[ap]m|[etz]|{_MONTH}){{1,40}}", re.IGNORECASE)
_NOT_COMPARED = re.compile(r"_x[0-9a-f]{4}_|[^a-z0-9]")


def draw(outputs: Outputs, measure: str, count: int) -> list[Output]:
    """Each arm's next outputs in the random sample. It is empty once all have been labelled."""
    labels, arms_of = GoalLabels(current_labels(outputs.reader.ledger)), defaultdict(list)
    for arm, each in outputs.passes.items():
        for item in labels.still_to_draw(each.calls, measure)[:count]:
            arms_of[item].append(arm)
    return [
        o for item in filter(arms_of.get, outputs.items) for o in outputs.of(item, arms_of[item])
    ]


def sheet_rows(
    outputs: Outputs, drawn: Sequence[Output], question: Question
) -> list[dict[str, str]]:
    """They name no arm and give no score. `ref` ties each row to its output."""
    views, rows = outputs.views(drawn), []
    for output in drawn:
        run = outputs.passes[output.arms[0]].run
        ref = f"evh-{run.id[:8]}-{_measure_tag(question.measure)}-{_output_tag(output)}"
        asked = f"{question.measure}: {question.answers}"
        rows.append(
            _cells(views[output]) | {"question": asked, "label": "", "note": "", "ref": ref}
        )
    unused = [k for k in ("expected", "context", "transcript") if not any(row[k] for row in rows)]
    return [{key: cell for key, cell in row.items() if key not in unused} for row in rows]


class FilledSheet(NamedTuple):
    goal: Goal
    labels: list[Label]
    blank_rows: int
    """Those of a random sample that have no label."""
    lone_notes: list[str]
    """The places of the rows that have a note and no label."""


class _Row(NamedTuple):
    place: str
    cells: dict[str, str]
    """Each of the fields that are read. An absent one is empty."""


class _BadRowError(Exception):
    def __init__(self, cause: str, fix: str) -> None:
        self.cause, self.fix = cause, fix


def read_sheet(
    project: Project, file: Path, goal: str | None, measure: str | None, arm: str | None
) -> FilledSheet:
    """The sheet's labels, or an error that names each row that cannot be stored.

    A row without a `ref` is about the current output of `arm`, or of the arm that it names.
    """
    rows = list(_rows_of(file))
    filled = [row for row in rows if row.cells["label"]]
    if not filled:
        raise EvhError(findings.NO_LABELS, f"{file} has no label", "fill in the column `label`")
    goal = goal or _goal_of(project, filled)
    reader = Reader(project, choose_goal(project, goal, arm=arm))
    matcher = _Matcher(Outputs(reader), measure, arm, rows)
    blank = [row for row in rows if not row.cells["label"]]
    return FilledSheet(
        reader.goal,
        matcher.labels(filled, file),
        blank_rows=sum(bool(row.cells["ref"]) for row in blank),
        lone_notes=[row.place for row in blank if row.cells["note"]],
    )


def is_untouched_sheet(file: Path) -> bool:
    """Whether evh wrote the file, and nobody has filled in any of it."""
    cells = [row.cells for row in _rows_of(file)]
    return all(each["ref"] and not each["label"] and not each["note"] for each in cells)


def _rows_of(file: Path) -> Iterator[_Row]:
    with file.open("rb") as handle:
        table = read_table(str(file), handle, _FIELDS)
        needed = "label", "ref" if table.has("ref") else "id"
        getters = {name: table.field(name) for name in _FIELDS if name in needed or table.has(name)}
        for line, row in table:
            given = {name: get(row) for name, get in getters.items()}
            cells = {name: "" if v is None else as_text(v).strip() for name, v in given.items()}
            yield _Row(table.place(line), dict.fromkeys(_FIELDS, "") | cells)


def _goal_of(project: Project, rows: list[_Row]) -> str | None:
    refs = (_REF.fullmatch(row.cells["ref"].lower()) for row in rows)
    for run in dict.fromkeys(ref["run"] for ref in refs if ref):
        with suppress(EvhError):  # Each row whose run is missing is named later.
            return project.store.find(run, Run, "run").record.goal
    return None


class _Matcher:
    """Finds the output that each row is about, and reads its label."""

    def __init__(
        self, outputs: Outputs, measure: str | None, arm: str | None, rows: list[_Row]
    ) -> None:
        self._outputs = outputs
        self._measures = {_measure_tag(name): name for name in outputs.measures}
        self._measure = measure and outputs.question(measure).measure
        self._arm = arm and next(iter(Outputs(outputs.reader, [arm]).passes))
        self._typed_ids = {row.cells["id"] for row in rows}
        self._drawn: dict[str, dict[str, Output]] = {}
        self._ids: dict[str, _Ids] = {}

    def labels(self, rows: list[_Row], file: Path) -> list[Label]:
        problems: dict[int, _BadRowError] = {}
        found: dict[int, tuple[Output, Label]] = {}
        for number, row in enumerate(rows):
            try:
                if matched := self._match(row):
                    found[number] = matched
            except _BadRowError as error:
                problems[number] = error
        if not found and not problems:
            message = f"{file} has no label for the arm {self._arm!r}"
            raise EvhError(findings.NO_LABELS, message, "leave out --arm, or name another")

        with_text = (n for n in found if rows[n].cells["input"] or rows[n].cells["output"])
        views = self._outputs.views(found[number][0] for number in with_text)
        first: dict[tuple[str, LabelKey], int] = {}
        for number, (output, label) in found.items():
            earlier = first.setdefault((label.who, label.key), number)
            if field := _other_field(rows[number], views.get(output)):
                problems[number] = _BadRowError(
                    f"item {label.id!r} has another {field} than this row shows",
                    "sort whole rows, and edit only `label` and `note`; "
                    f"if a spreadsheet changed the {field} by itself, clear that cell",
                )
            elif found[earlier][1].value != label.value:
                problems[number] = _BadRowError(
                    f"this output of item {label.id!r} has another label in {rows[earlier].place}",
                    "keep one label for each output, or say whose each is in a column `who`",
                )
        if problems:
            raise _refusal([(rows[n].place, problems[n]) for n in sorted(problems)], file)
        return [label for _, label in found.values()]

    def _match(self, row: _Row) -> tuple[Output, Label] | None:
        """None for a row of an arm that was not asked for."""
        cells = row.cells
        if cells["ref"].lower().startswith("evh-"):
            output, measure = self._by_ref(cells["ref"].lower())
            blank = output.blank_label(measure, random=True)
        elif self._arm and cells["arm"] and composed(cells["arm"]) != composed(self._arm):
            return None
        elif self._measure:
            output = self._by_id(cells["id"], cells["arm"] or self._arm)
            blank = output.blank_label(self._measure)
        else:
            raise _BadRowError(
                "no `ref` says what this label is about",
                "for labels that were made elsewhere, add --measure NAME and --arm ARM",
            )
        question = self._outputs.question(blank.measure)
        if (value := question.read(cells["label"])) is None:
            raise _BadRowError(
                f"the label {cells['label'][:40]!r} of item {output.item!r} cannot be read",
                f"write {question.answers} there, or leave it empty",
            )
        return output, replace(blank, value=value, note=cells["note"] or None, who=cells["who"])

    def _by_ref(self, text: str) -> tuple[Output, str]:
        ref = _REF.fullmatch(text)
        drawn = ref and self._drawn_from(ref["run"]).get(ref["output"])
        if not ref or not drawn:
            raise _BadRowError(
                f"the ref {text[:40]!r} names no output of goal {self._outputs.reader.goal.name}",
                "restore the ref, or check out the branch that the sheet was drawn on",
            )
        measure = self._measures.get(ref["measure"])
        if measure is None or self._measure not in (None, measure):
            raise _BadRowError(
                f"item {drawn.item!r} was drawn for "
                + (f"`{measure}`, not `{self._measure}`" if measure else "a measure that has gone"),
                "leave out --measure" if measure else "draw a new sheet",
            )
        # An arm that was renamed or retired leaves its outputs to those that have them too.
        arms = drawn.arms if drawn.arms[0] in self._outputs.passes else None
        for output in self._outputs.of(drawn.item, arms):
            if _output_tag(output) == ref["output"]:
                return output, measure
        raise _BadRowError(
            f"the output of item {drawn.item!r} has changed since the sheet was drawn",
            "clear the label of each such row: the next sheet has the new outputs",
        )

    def _drawn_from(self, prefix: str) -> dict[str, Output]:
        if prefix not in self._drawn:
            reader = self._outputs.reader
            outputs = (
                Output(item, calls.inputs[item], output, (run.record.arm,))
                for run in reader.ledger.of(Run)
                if run.id.startswith(prefix)
                for calls in [reader.pass_of(run).calls]
                for item, output in calls.outputs.items()
            )
            self._drawn[prefix] = {_output_tag(output): output for output in outputs}
        return self._drawn[prefix]

    def _by_id(self, typed: str, arm: str | None) -> Output:
        passes = self._outputs.passes
        if not arm and len(passes) > 1:
            cause = f"a label is about one arm's output, and there are {len(passes):,} arms"
            raise _BadRowError(cause, "add --arm ARM, or give the file a column `arm`")
        arm = spelled_as(arm, passes) if arm else next(iter(passes))
        if arm not in passes:
            raise _BadRowError(f"there is no arm {arm!r}", f"choose from {listed(passes, 8)}")
        if arm not in self._ids:
            self._ids[arm] = _Ids(list(passes[arm].calls.inputs), self._typed_ids)
        item = self._ids[arm].meant_by(typed, arm)
        if outputs := self._outputs.of(item, [arm]):
            return outputs[0]
        raise _BadRowError(f"{arm} gave no output for item {item!r}", "clear that label")


class _Ids:
    """An arm's item ids, as a spreadsheet may have respelled them: 007 as 7, or 1e5 as 1.00E+05."""

    def __init__(self, ids: list[str], typed: set[str]) -> None:
        self._ids = set(ids)
        self._alike: dict[str | Decimal, list[str]] = defaultdict(list)
        for each in ids:
            self._alike[_value_of(each)].append(each)
        # Once one 007 has come through whole, a 7 in the same file is no respelling.
        self._kept_whole = any(
            isinstance(value := _value_of(each), Decimal) and each != f"{value.normalize():f}"
            for each in typed & self._ids
        )

    def meant_by(self, typed: str, arm: str) -> str:
        if typed.startswith("'") and typed not in self._ids and typed[1:] in self._ids:
            return typed[1:]  # The sign that keeps a spreadsheet from converting a cell.
        value = _value_of(typed)
        alike = self._alike.get(value, [])
        if typed in alike and (self._kept_whole or isinstance(value, str)):
            return typed
        if len(alike) == 1:
            return alike[0]
        if alike:
            cause = f"the id {typed!r} could be {listed(map(repr, alike))}, after a spreadsheet"
            raise _BadRowError(cause, f"write the id with an apostrophe before it: '{alike[0]}")
        fix = "give it the dataset's id, in a column formatted as text"
        raise _BadRowError(f"{arm} has no item {typed!r}" if typed else "the id is empty", fix)


def _value_of(item_id: str) -> str | Decimal:
    with suppress(InvalidOperation):
        if re.fullmatch(r"[+-]?[\d.]+(e[+-]?\d{1,2})?", item_id, re.ASCII | re.IGNORECASE):
            return Decimal(item_id)
    return item_id.lower() if item_id.lower() in ("true", "false") else composed(item_id)


def _refusal(problems: list[tuple[str, _BadRowError]], file: Path) -> EvhError:
    """Rows with one cause are named together, so that a missing flag gives one line."""
    places = defaultdict(list)
    for place, problem in problems:
        places[problem.cause].append(place.removeprefix(f"{file} "))
    lines = [f"{listed(where, 3)}: {cause}" for cause, where in places.items()]
    rows, shown = counted(len(problems), "row"), 10
    named = "; ".join(lines[:shown]) + ("; the others are above" if lines[shown:] else "")
    fixes = list(dict.fromkeys(problem.fix for _, problem in problems))
    return EvhError(
        findings.BAD_SHEET,
        f"nothing is stored, because of {rows} of {file}: {named}",
        "; ".join(fixes[:3]),
        "\n".join(f"{file} {line}" for line in lines[shown:]),
    )


def _cells(view: ItemView) -> dict[str, str]:
    answer = view.answers[0]
    values = {"id": view.id, "input": view.input, "expected": view.expected}
    values |= {"context": view.context, "transcript": answer.messages, "output": answer.output}
    return {name: _cell(value) for name, value in values.items()}


def _cell(value: Any) -> str:
    text = "" if value is None else _readable(value).replace("\t", "    ")
    text = "\n".join(map(one_line, text.splitlines()))
    if (more := len(text.encode("utf-16-le")) // 2 - _MOST_IN_A_CELL) > 0:
        kept = text.encode("utf-16-le")[: 2 * _MOST_IN_A_CELL].decode("utf-16-le", "ignore")
        return f"{kept}\n[{more:,} more characters do not fit in a cell]"
    return text


def _readable(value: Any) -> str:
    match value:
        case str():
            return value
        case [{"role": str()}, *_]:
            return "\n\n".join(map(_readable, value))
        case {"role": str(role), **rest}:
            return f"{role}: " + "\n".join(_readable(part) for part in rest.values() if part)
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _other_field(row: _Row, view: ItemView | None) -> str | None:
    """A cell that is not what was stored: it was edited, or sorted apart from its row."""
    written = _cells(view) if view else {}
    shown = (name for name in ("output", "input", "id") if name in written and row.cells[name])
    return next((name for name in shown if not _could_become(written[name], row.cells[name])), None)


def _could_become(written: str, cell: str) -> bool:
    """Spreadsheets change spaces, quotes and encodings, and respell what they take for a value."""
    if len({_NOT_COMPARED.sub("", composed(text).lower()) for text in (written, cell)}) == 1:
        return True
    if not _NUMBER_OR_DATE.fullmatch(written.strip()):
        return False
    with suppress(ValueError):
        before, after = parse_number(written, "."), parse_number(cell, ".")
        return before is None or after is None or isclose(before, after, rel_tol=0.005)
    return any(character.isdigit() for character in cell)


def _measure_tag(measure: str) -> str:
    return digest(measure)[:4]


def _output_tag(output: Output) -> str:
    return digest([output.item, output.input_digest, output.digest])[:10]
