"""From files and folders of other tools' logs to tasks and their arms."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.inspect import read_inspect
from evh.importers.inspect_file import load_archive, load_document
from evh.importers.lm_eval import read_lm_eval, samples_beside
from evh.importers.naming import name_arms
from evh.importers.promptfoo import read_promptfoo
from evh.importers.reading import Fields, Log
from evh.importers.recognise import Kind, kind_of
from evh.importers.results import Case, ImportedTask, Result
from evh.phrases import listed
from evh.tables import check_size

_TOOLS = "Inspect, lm-evaluation-harness or promptfoo"


def is_log(path: Path) -> bool:
    """Whether a file is another tool's log, as against a plain table."""
    with _failure_reported(path):
        return path.is_file() and kind_of(path) is not None


def read_logs(
    paths: Sequence[Path],
    *,
    id_field: str | None = None,
    input_field: str | None = None,
    redact: Callable[[str], str] = str,
) -> tuple[list[ImportedTask], list[Finding]]:
    """The tasks in some files and folders, and notes on the logs that held nothing."""
    fields = Fields(id_field, input_field)
    tasks: dict[str, list[Log]] = defaultdict(list)
    empty: list[EvhError] = []
    waiting = sorted(_log_files(paths))
    done: set[Path] = set()
    while waiting:
        path, kind = waiting.pop(0)
        if path.resolve() in done:
            continue
        done.add(path.resolve())
        try:
            with _failure_reported(path):
                if kind == "lm-eval-results":
                    waiting += _samples_of(path)
                    continue
                for log in _read(path, kind, fields):
                    if not any(_same_run(log, other) for other in tasks[log.task]):
                        tasks[log.task].append(log)
        except EvhError as error:
            if error.finding.code != findings.NO_SAMPLES:
                raise
            empty.append(error)
    if not tasks:
        message = f"{listed(map(str, paths))} holds no log of {_TOOLS}"
        fix = "name a log; for tables, name the files and not their folder"
        raise (empty or [EvhError(findings.NO_LOGS, message, fix)])[0]
    found = [_task(name, tasks[name], redact) for name in sorted(tasks)]
    return found, [each.finding for each in empty]


def _log_files(paths: Sequence[Path]) -> Iterator[tuple[Path, Kind]]:
    for path in paths:
        with _failure_reported(path):
            if path.is_dir():
                files = (file for file in path.rglob("*") if _worth_a_look(file, path))
                yield from ((file, kind) for file in files if (kind := kind_of(file)))
            elif kind := kind_of(path):
                yield path, kind
            else:
                fix = "import a plain table by itself, naming its fields with --output or --score"
                raise EvhError(findings.NOT_A_LOG, f"{path} is not a log of {_TOOLS}", fix)


def _worth_a_look(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return not hidden and file.is_file()


def _samples_of(results: Path) -> list[tuple[Path, Kind]]:
    return [(path, "lm-eval-samples") for path in samples_beside(results)]


def _read(path: Path, kind: Kind, fields: Fields) -> list[Log]:
    if kind == "promptfoo":
        return read_promptfoo(path, fields)
    if kind == "lm-eval-samples":
        return read_lm_eval(path, fields)
    header, samples = load_archive(path) if kind == "inspect-archive" else load_document(path)
    return read_inspect(path, header, samples, fields)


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
    name_arms(logs, redact)
    # The arms of a tool lose the same fields, so that their inputs stay equal.
    labels: dict[str, frozenset[str]] = defaultdict(frozenset)
    for log in logs:
        labels[log.arm.tool] |= log.labels
    for log in logs:
        for results in log.arm.passes:
            for result in results:
                result.case = _without_labels(result.case, labels[log.arm.tool])
            _check(results, log.path)
    return ImportedTask(
        name=name,
        measures=list(dict.fromkeys(measure for log in logs for measure in log.measures)),
        arms=[log.arm for log in logs],
        notes=[note for log in logs for note in log.notes],
    )


def _without_labels(case: Case, labels: frozenset[str]) -> Case:
    if not labels or not isinstance(case.input, dict) or labels.issuperset(case.input):
        return case
    kept = {key: value for key, value in case.input.items() if key not in labels}
    moved = {key: value for key, value in case.input.items() if key in labels}
    return msgspec.structs.replace(case, input=kept, meta=case.meta | moved)


def _check(results: list[Result], path: Path) -> None:
    ids: set[str] = set()
    for number, result in enumerate(results, 1):
        case_id = result.case.id
        check_size(len(msgspec.json.encode(result)), f"{path} sample {case_id or number!r}")
        if case_id in ids:
            raise EvhError(
                findings.DUPLICATE_ID,
                f"{path} has more than one sample with the id {case_id!r}",
                "name with --id a field that differs for each sample",
            )
        if case_id is not None:
            ids.add(case_id)
