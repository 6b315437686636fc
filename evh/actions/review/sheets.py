"""Drawing a sheet for someone to label, and storing the labels that it comes back with."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from evh import findings
from evh.actions.label import LabelOptions, add_labels
from evh.actions.review.session import (
    ReviewOptions,
    ReviewResult,
    open_outputs,
    store_journal,
    summarise,
)
from evh.analysis.review import sheets
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import counted, listed
from evh.project.project import Project
from evh.store.labels import current_labels

SHEET_SUFFIXES = (".csv", ".xlsx")


class DrawnSheet(Struct, kw_only=True):
    goal: str
    measure: str
    file: str
    rows: int
    answers: str
    """What a label can be, in words."""
    notes: list[Finding]


def draw_sheet(
    project: Project, options: ReviewOptions, file: Path
) -> tuple[DrawnSheet, list[dict[str, str]], tuple[str, ...]]:
    """The reply, the rows to write, and the labels to offer in a list. Nothing is stored."""
    if file.suffix.lower() not in SHEET_SUFFIXES:
        message = f"{file} is not a kind of sheet that evh writes"
        raise EvhError(findings.UNKNOWN_FORMAT, message, "end its name in .csv or .xlsx")
    if file.exists() and not _may_replace(project, file):
        message = f"{file} exists, and holds something that is not stored"
        raise EvhError(findings.FILE_EXISTS, message, "give another name, or delete it")
    outputs, notes = open_outputs(project, options), project.store.exposed(file)
    question = outputs.question(options.measure)
    drawn = sheets.draw(outputs, question.measure, options.sample)
    if not drawn:
        drawn = [output for item in outputs.items[: options.sample] for output in outputs.of(item)]
        message = "every output is labelled already, so this sheet begins the sample again"
        notes.append(
            Finding(findings.ALL_DRAWN, message, "give it to someone else, for a second opinion")
        )
    reply = DrawnSheet(
        goal=outputs.reader.goal.name,
        measure=question.measure,
        file=str(file),
        rows=len(drawn),
        answers=question.answers,
        notes=notes,
    )
    choices = ("yes", "no") if question.kind == "yes-no" else question.classes
    return reply, sheets.sheet_rows(outputs, drawn, question), choices


def load_sheet(project: Project, options: ReviewOptions, file: Path) -> ReviewResult:
    """Store every label of the sheet, or none."""
    if options.arms[1:]:
        message = "a sheet is loaded for one arm, or for those that its column `arm` names"
        raise EvhError(findings.USAGE, message, "give --arm once")
    arm = next(iter(options.arms), None)
    sheet = sheets.read_sheet(project, file, options.goal, options.measure, arm)
    store_journal(project, sheet.goal)  # Those labels are older, and must not come later.
    storing = LabelOptions(who=options.who, commit=options.commit, progress=options.progress)
    added = add_labels(project, sheet.goal, sheet.labels, storing)
    result = summarise(project, sheet.goal, sheet.labels)
    result.commit, notes = added.commit, result.notes
    if sheet.blank_rows:
        message = (
            f"{file} has {counted(sheet.blank_rows, 'row')} with no label, "
            "and a sample corrects a score only as far as it has few such holes"
        )
        notes.append(
            Finding(findings.UNLABELLED_ROWS, message, "fill them in, and load the sheet again")
        )
    if sheet.lone_notes:
        message = f"a note is stored only with a label, which {listed(sheet.lone_notes, 3)} lacks"
        notes.append(
            Finding(findings.UNLABELLED_ROWS, message, "label the row, and load the sheet again")
        )
    return result


def _may_replace(project: Project, file: Path) -> bool:
    """A sheet may be the only copy of an afternoon's labels."""
    with suppress(EvhError):
        if sheets.is_untouched_sheet(file):
            return True
        sheet = sheets.read_sheet(project, file, None, None, None)
        stored = current_labels(project.store.ledger(sheet.goal.name), with_notes=True)
        known = {(label.key, label.value, label.note) for label in stored}
        is_stored = all((each.key, each.value, each.note) in known for each in sheet.labels)
        return is_stored and not sheet.lone_notes
    return False
