"""lm-evaluation-harness: a file of samples for each task, beside one file of results."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from evh import findings
from evh.findings import Finding
from evh.importers.lm_eval_output import output_and_target
from evh.importers.portable import portable, portable_text, settings_of
from evh.importers.reading import (
    LABEL_NAMES,
    Fields,
    Log,
    compare_total,
    finite,
    load_json,
    mean,
    no_samples,
    shaped,
)
from evh.importers.results import Case, ImportedArm, Result
from evh.phrases import listed
from evh.tables import check_nesting, read_table

Object = dict[str, Any]

_TIME = re.compile(r"_(\d{4}-\d\d-\d\dT[\d.:-]+)$")
_NOT_METRICS = re.compile(r"doc_id|doc|target|arguments|(filtered_)?resps|filter|metrics|\w+_hash")


class Task(Struct):
    doc_to_text: Any = None
    doc_to_choice: Any = None
    doc_to_target: Any = None
    process_results: Any = None
    metric_list: list[Object] | None = None
    filter_list: list[Object] | None = None
    generation_kwargs: Object | None = None
    num_fewshot: int | None = None


class Run(Struct):
    model: Any = None
    model_args: Object | str | None = None
    gen_kwargs: Object | str | None = None


class Report(Struct):
    """A file of results."""

    results: dict[str, Object] = {}
    configs: dict[str, Task] = {}
    config: Run = field(default_factory=Run)
    counts: dict[str, Object] = field(default_factory=dict, name="n-samples")
    higher_is_better: dict[str, Object] = {}
    model_name: str | None = None
    system_instruction: str | None = None
    chat_template_sha: str | None = None


class Line(Struct):
    """One document through one filter."""

    doc_id: int | str
    doc: Object
    resps: list[Any]
    target: Any = None
    arguments: dict[str, Object] | list[list[Any]] = []
    filter: str | None = None
    metrics: list[str] | None = None


def samples_beside(results: Path) -> list[Path]:
    """The samples of the run whose results these are."""
    found = [
        path
        for path in sorted(results.parent.glob("*.jsonl"))
        if _results_beside(path) == results and (_time(path) or not _time(results))
    ]
    if not found:
        raise no_samples(results, "put its samples_*.jsonl beside it; --log_samples writes them")
    return found


def _time(path: Path) -> str | None:
    return match[1] if (match := _TIME.search(path.stem)) else None


def _results_beside(samples: Path) -> Path | None:
    """The file that bears the same time, or else the folder's only results."""
    time = _time(samples)
    if time and (same := sorted(samples.parent.glob(f"*_{time}.json"))):
        return same[0]
    others = [p for p in samples.parent.glob("results*.json") if not (time and _time(p))]
    return others[0] if len(others) == 1 else None


def read_lm_eval(path: Path, fields: Fields) -> list[Log]:
    report = _report(path)
    stem = _TIME.sub("", path.stem).removeprefix("samples_")
    named = [name for name in report.results if stem == name or stem.endswith(f"_{name}")]
    name = max(named, key=len, default=stem)
    task = report.configs.get(name, Task())
    results, measures = _results(path, task, fields)
    if not results:
        raise no_samples(path, "run the task again with --log_samples")
    kept = [each for each in measures if any(each in result.measures for result in results)]
    for result in results:
        result.gaps = {m: "lm-eval gave no number" for m in kept if m in result.gaps}
    arguments = portable(_arguments(report.config.model_args))
    generation = portable(task.generation_kwargs or _arguments(report.config.gen_kwargs))
    settings = settings_of(
        num_fewshot=task.num_fewshot,
        system_instruction=report.system_instruction,
        chat_template=(report.chat_template_sha or "")[:12],
    )
    model = report.model_name or arguments.get("pretrained") or arguments.get("model")
    scorer = settings_of(
        tool="lm-eval",
        measures=sorted(kept),
        metrics=task.metric_list,
        filters=task.filter_list,
        process_results=task.process_results,
    )
    arm = ImportedArm(
        name=portable_text(str(model or report.config.model or path.resolve().parent.name)),
        config=settings_of(
            model=report.config.model, model_args=arguments, generation=generation, **settings
        ),
        passes=[results],
        tool="lm-eval",
        file=path.name,
        scorer=scorer if kept else None,
    )
    log = Log(
        task=name,
        arm=arm,
        measures=kept,
        path=path,
        run=path.name,
        variant=str(report.config.model or ""),
        settings=settings | generation | arguments,
        labels=frozenset() if fields.input else _labels(task),
        notes=_notes(path, report, name, results, measures),
    )
    return [log]


def _report(samples: Path) -> Report:
    path = _results_beside(samples)
    if path is None:
        return Report()
    document = load_json(path)
    check_nesting(document, str(path))
    return shaped(document, Report, str(path))


def _arguments(given: Object | str | None) -> Object:
    if isinstance(given, str):
        pairs = (pair.partition("=") for pair in given.split(","))
        return {key.strip(): value for key, equals, value in pairs if equals}
    return given or {}


def _results(path: Path, task: Task, fields: Fields) -> tuple[list[Result], list[str]]:
    filters = [str(each.get("name")) for each in task.filter_list or []] or ["none"]
    results: dict[int | str, Result] = {}
    seen: dict[int | str, int] = defaultdict(int)
    measures: dict[str, None] = {}
    with path.open("rb") as file:
        table = read_table(str(path.with_suffix(".jsonl")), file)
        for number, row in table:
            line = shaped(row, Line, table.place(number))
            if line.doc_id not in results:
                output, target = output_and_target(
                    line.arguments, line.resps, line.target, line.doc
                )
                case = Case(id=str(line.doc_id), input=line.doc, expected=target)
                fields.apply(case, {"doc_id": line.doc_id} | line.doc, table.place(number))
                results[line.doc_id] = Result(
                    case=case, output=output, has_output=output is not None
                )
            # Older versions do not name the filter; they write each in turn.
            turn = seen[line.doc_id]
            seen[line.doc_id] += 1
            through = line.filter or (filters[turn] if turn < len(filters) else f"filter{turn + 1}")
            result = results[line.doc_id]
            for metric in line.metrics or [key for key in row if not _NOT_METRICS.fullmatch(key)]:
                measure = f"{metric},{through}".removesuffix(",none")
                measures[measure] = None
                # A line's "perplexity" is a log-likelihood, whose mean is not the perplexity.
                if metric == "perplexity" or (value := finite(row.get(metric))) is None:
                    result.gaps[measure] = ""
                else:
                    result.measures[measure] = value
    return list(results.values()), list(measures)


def _labels(task: Task) -> frozenset[str]:
    shown = _fields_used(task.doc_to_text) | _fields_used(task.doc_to_choice)
    return (LABEL_NAMES | _fields_used(task.doc_to_target)) - shown


def _fields_used(recipe: Any) -> set[str]:
    """A recipe is a field's name, a Jinja template or the source of a function."""
    if not isinstance(recipe, str):
        return set()
    if recipe.lstrip().startswith("def "):
        return set(re.findall(r"[\[(][\"'](\w+)[\"']", recipe))
    code = " ".join(re.findall(r"\{[{%](.*?)[%}]\}", recipe, re.DOTALL))
    return set(re.findall(r"(?<![.\w])\w+", code)) or {recipe}


def _notes(
    path: Path, report: Report, task: str, results: list[Result], measures: list[str]
) -> list[Finding]:
    notes = []
    if task not in report.results:
        message = f"{path} has no results file beside it, so its totals are not checked"
        notes.append(
            Finding(findings.NO_TOTALS, message, "put the run's results_*.json in its folder")
        )
    count = report.counts.get(task, {}).get("effective")
    notes += compare_total(path, "the count", len(results), count)
    totals = report.results.get(task, {})
    means = {m: mean(r.measures[m] for r in results if m in r.measures) for m in measures}
    for name, found in means.items():
        notes += compare_total(path, name, found, totals.get(name, totals.get(f"{name},none")))
    if left_out := [name for name, found in means.items() if found is None]:
        message = f"{path}: {listed(left_out)} is left out, as it is not one number per item"
        notes.append(Finding(findings.MEASURE_LEFT_OUT, message, "score the outputs with --scorer"))
    directions = report.higher_is_better.get(task, {})
    for name, found in means.items():
        if found is not None and directions.get(name.partition(",")[0]) is False:
            fix = 'set better = "lower" on its axis in the goal'
            notes.append(
                Finding(findings.LOWER_IS_BETTER, f"{path}: lower is better for {name}", fix)
            )
    return notes
