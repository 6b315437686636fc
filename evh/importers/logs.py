"""From files and folders of other tools' logs to tasks and their arms."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.importer import Candidate, ChosenFields, Importer, Log
from evh.importers.naming import name_arms
from evh.importers.registry import IMPORTERS
from evh.importers.results import Case, ImportedTask, Result
from evh.phrases import counted, listed
from evh.tables import MAX_ITEM_BYTES, check_size

_TOOLS = f"{', '.join(each.title for each in IMPORTERS[:-1])} or {IMPORTERS[-1].title}"


def is_log(path: Path) -> bool:
    """Whether a file is another tool's log, as against a plain table."""
    with _failure_reported(path):
        return path.is_file() and _importer_of(Candidate(path)) is not None


def read_logs(
    paths: Sequence[Path],
    *,
    id_fields: Sequence[str] = (),
    input_field: str | None = None,
    redact: Callable[[str], str] = str,
) -> tuple[list[ImportedTask], list[Finding]]:
    """The tasks in some files and folders, and notes on the logs that held nothing."""
    fields = ChosenFields(id_fields, input_field)
    tasks: dict[str, list[Log]] = defaultdict(list)
    empty: list[EvhError] = []
    for path, importer in sorted(_log_files(paths, empty), key=itemgetter(0)):
        with _failure_reported(path), _empty_noted(empty):
            for log in importer.read(path, fields):
                if not any(_same_run(log, other) for other in tasks[log.task]):
                    tasks[log.task].append(log)
    if not tasks:
        message = f"{listed(map(str, paths))} holds no log of {_TOOLS}"
        fix = "name a log; for tables, name the files and not their folder"
        raise (empty or [EvhError(findings.NO_LOGS, message, fix)])[0]
    found = [_task(name, tasks[name], redact) for name in sorted(tasks)]
    return found, [each.finding for each in empty]


def _importer_of(file: Candidate) -> Importer | None:
    return next((each for each in IMPORTERS if each.recognises(file)), None)


def _log_files(paths: Sequence[Path], empty: list[EvhError]) -> Iterable[tuple[Path, Importer]]:
    """Each log once, however many of the paths lead to it."""
    found: dict[Path, tuple[Path, Importer]] = {}
    for path in paths:
        with _failure_reported(path):
            for file in map(Candidate, _files_in(path)):
                if importer := _importer_of(file):
                    with _empty_noted(empty):
                        for log in importer.logs_of(file) if importer.logs_of else [file.path]:
                            found.setdefault(log.resolve(), (log, importer))
                elif not path.is_dir():
                    fix = "import a table by itself, naming its fields with --output or --score"
                    raise EvhError(findings.NOT_A_LOG, f"{path} is not a log of {_TOOLS}", fix)
    return found.values()


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("*") if _worth_a_look(file, path))


def _worth_a_look(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return not hidden and file.is_file()


@contextmanager
def _empty_noted(empty: list[EvhError]) -> Iterator[None]:
    """A log with no samples is an error only where there is no other log."""
    try:
        yield
    except EvhError as error:
        if error.finding.code != findings.NO_SAMPLES:
            raise
        empty.append(error)


@contextmanager
def _failure_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{error.filename or path} cannot be read: {error.strerror}"
        raise EvhError(findings.UNREADABLE, message, "check the path and its permissions") from None


def _same_run(one: Log, other: Log) -> bool:
    """A copy or a conversion. A log that was scored again keeps its mark, but is another arm."""
    return (one.run, one.arm.name) == (other.run, other.arm.name) and (
        one.arm.passes == other.arm.passes
    )


def _task(name: str, logs: list[Log], redact: Callable[[str], str]) -> ImportedTask:
    retried = [log for log in logs if any(_is_retry(other, of=log) for other in logs)]
    logs = [log for log in logs if not any(log is each for each in retried)]
    name_arms(logs, redact)
    _note_other_aggregates(logs)
    # The arms of a tool lose the same fields, so that their inputs stay equal.
    labels: dict[str, frozenset[str]] = defaultdict(frozenset)
    for log in logs:
        labels[log.arm.tool] |= log.labels
    for log in logs:
        for results in log.arm.passes:
            for result in results:
                result.case = _without_labels(result.case, labels[log.arm.tool])
            _check(results, log.path)
        _drop_huge_transcripts(log)
    return ImportedTask(
        name=name,
        measures=list(dict.fromkeys(measure for log in logs for measure in log.measures)),
        arms=[log.arm for log in logs],
        notes=[*map(_retried, retried), *(note for log in logs for note in log.notes)],
        lower_is_better=frozenset().union(*(log.lower_is_better for log in logs)),
        aggregate=next((log.aggregate for log in logs if log.aggregate), None),
        answer_field=logs[0].answer_field,
    )


def _is_retry(log: Log, of: Log) -> bool:
    if not log.attempt or not of.attempt or of.attempt.is_complete:
        return False
    return (log.attempt.run, log.arm.name) == (of.attempt.run, of.arm.name) and (
        log.attempt > of.attempt
    )


def _retried(log: Log) -> Finding:
    message = f"{log.path} is passed over, as another log is a retry of its run"
    return Finding(findings.LOG_RETRIED, message, "none is needed")


def _note_other_aggregates(logs: list[Log]) -> None:
    """A goal has one way to combine passes, and its logs may have had several."""
    first = next((log for log in logs if log.aggregate), None)
    for log in logs:
        if first and log.aggregate != first.aggregate:
            message = (
                f"{log.path.name} combines its passes by {log.aggregate or 'their mean'}, and "
                f"{first.path.name} by {first.aggregate}"
            )
            fix = "check the `aggregate` of the goal's axis"
            log.arm.notes.append(Finding(findings.TOTALS_DIFFER, message, fix))


def _without_labels(case: Case, labels: frozenset[str]) -> Case:
    if not labels or not isinstance(case.input, dict) or labels.issuperset(case.input):
        return case
    kept = {key: value for key, value in case.input.items() if key not in labels}
    moved = {key: value for key, value in case.input.items() if key in labels}
    return msgspec.structs.replace(case, input=kept, meta=case.meta | moved)


def _drop_huge_transcripts(log: Log) -> None:
    """The outputs and scores beside them are still worth having."""
    results = (result for each in log.arm.passes for result in each)
    huge = [each for each in results if len(msgspec.json.encode(each.messages)) > MAX_ITEM_BYTES]
    for result in huge:
        result.messages = None
    if huge:
        message = (
            f"{log.path.name}: left out, as over {MAX_ITEM_BYTES >> 20} MiB: "
            f"{counted(len(huge), 'transcript')}"
        )
        log.notes.append(
            Finding(findings.TRANSCRIPTS_LEFT_OUT, message, "read them in the log itself")
        )


def _check(results: Sequence[Result], path: Path) -> None:
    ids: set[str] = set()
    for number, result in enumerate(results, 1):
        case_id = result.case.id
        bare = msgspec.structs.replace(result, messages=None, why={})
        check_size(len(msgspec.json.encode(bare)), f"{path} sample {case_id or number!r}")
        if case_id in ids:
            raise EvhError(
                findings.DUPLICATE_ID,
                f"{path} has more than one sample with the id {case_id!r}",
                "name with --id a field that differs for each sample",
            )
        if case_id is not None:
            ids.add(case_id)
