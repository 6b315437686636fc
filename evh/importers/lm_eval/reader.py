"""The samples of one task of lm-evaluation-harness, as an arm."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from evh import findings
from evh.findings import Finding
from evh.importers.importer import LABEL_NAMES, ChosenFields, Importer, Log
from evh.importers.lm_eval.layout import (
    Line,
    Object,
    Report,
    Task,
    is_log,
    load_report,
    samples_of,
    task_name,
)
from evh.importers.lm_eval.responses import output_and_target
from evh.importers.parsing import finite, no_samples, shaped
from evh.importers.portable import portable, portable_text, settings_of
from evh.importers.results import Case, ImportedArm, Result
from evh.importers.totals import compare_total, mean
from evh.phrases import listed
from evh.tables import read_table

_NOT_METRICS = re.compile(r"doc_id|doc|target|arguments|(filtered_)?resps|filter|metrics|\w+_hash")


def _read(path: Path, fields: ChosenFields) -> list[Log]:
    report = load_report(path)
    name = task_name(path, report)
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


def _arguments(given: Object | str | None) -> Object:
    if isinstance(given, str):
        pairs = (pair.partition("=") for pair in given.split(","))
        return {key.strip(): value for key, equals, value in pairs if equals}
    return given or {}


def _results(path: Path, task: Task, fields: ChosenFields) -> tuple[list[Result], list[str]]:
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


LM_EVAL = Importer(title="lm-evaluation-harness", recognises=is_log, read=_read, logs_of=samples_of)
