"""The samples of one task of lm-evaluation-harness, as an arm."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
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
from evh.importers.lm_eval.responses import answer_of
from evh.importers.parsing import finite, no_samples, shaped
from evh.importers.portable import portable, portable_text, settings_of
from evh.importers.results import Case, ImportedArm, Result
from evh.importers.totals import check_count, check_figure, mean, missing_samples
from evh.phrases import counted, listed
from evh.tables import read_table

_NOT_METRICS = re.compile(r"doc_id|doc|target|arguments|(filtered_)?resps|filter|metrics|\w+_hash")


def _read(path: Path, fields: ChosenFields) -> list[Log]:
    report = load_report(path)
    name = task_name(path, report)
    task = report.configs.get(name, Task())
    passes, measures = _passes(path, task, fields)
    if not passes:
        raise no_samples(path, "run the task again with --log_samples")
    results = passes[0]
    kept = [each for each in measures if any(each in result.measures for result in results)]
    for result in results:
        result.gaps = {m: "lm-eval gave no number" for m in kept if m in result.gaps}
        if result.error:
            result.measures, result.gaps = {}, dict.fromkeys(kept, result.error)
    for result in (result for each in passes[1:] for result in each):
        result.gaps = dict.fromkeys(kept, "lm-eval scores a document once, in its first pass")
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
        passes=passes,
        tool="lm-eval",
        file=path.name,
        scorer=scorer if kept else None,
        notes=[*_against_totals(path, report, name, results, kept), *_about_repeats(path, passes)],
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
        notes=_notes(path, report, name, [each for each in measures if each not in kept]),
        lower_is_better=_lower_is_better(report, name, kept),
        answer_field="choice" if all(map(_is_choice, results)) else None,
    )
    return [log]


def _is_choice(result: Result) -> bool:
    return isinstance(result.output, dict) and "choice" in result.output


def _arguments(given: Object | str | None) -> Object:
    if isinstance(given, str):
        pairs = (pair.partition("=") for pair in given.split(","))
        return {key.strip(): value for key, equals, value in pairs if equals}
    return given or {}


def _passes(path: Path, task: Task, fields: ChosenFields) -> tuple[list[list[Result]], list[str]]:
    filters = [str(each.get("name")) for each in task.filter_list or []] or ["none"]
    results: dict[int | str, list[Result]] = {}
    seen: dict[int | str, int] = defaultdict(int)
    measures: dict[str, None] = {}
    with path.open("rb") as file:
        table = read_table(str(path.with_suffix(".jsonl")), file)
        for number, row in table:
            line = shaped(row, Line, table.place(number))
            if line.doc_id not in results:
                results[line.doc_id] = _repeats(line, task, fields, table.place(number))
            # Older versions do not name the filter; they write each in turn.
            turn = seen[line.doc_id]
            seen[line.doc_id] += 1
            through = line.filter or (filters[turn] if turn < len(filters) else f"filter{turn + 1}")
            result = results[line.doc_id][0]
            for metric in line.metrics or [key for key in row if not _NOT_METRICS.fullmatch(key)]:
                measure = f"{metric},{through}".removesuffix(",none")
                measures[measure] = None
                # A line's "perplexity" is a log-likelihood, whose mean is not the perplexity.
                if metric == "perplexity" or (value := finite(row.get(metric))) is None:
                    result.gaps[measure] = ""
                else:
                    result.measures[measure] = value
    passes = [list(filter(None, each)) for each in zip_longest(*results.values())]
    return passes, list(measures)


def _repeats(line: Line, task: Task, fields: ChosenFields, place: str) -> list[Result]:
    answer = answer_of(line, task)
    case = Case(id=str(line.doc_id), input=line.doc, expected=answer.expected)
    fields.apply(case, {"doc_id": line.doc_id} | line.doc, place)
    error = "the model's log-likelihoods are not numbers" if answer.is_broken else None
    return [
        Result(case=case, output=output, has_output=output is not None, error=error)
        for output in answer.outputs
    ]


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


def _lower_is_better(report: Report, task: str, measures: list[str]) -> frozenset[str]:
    stated = {m: each.get("higher_is_better") for m, each in _metrics(report, task).items()}
    stated |= report.higher_is_better.get(task, {})
    return frozenset(each for each in measures if stated.get(each.partition(",")[0]) is False)


def _metrics(report: Report, task: str) -> dict[str, Object]:
    return {str(m.get("metric")): m for m in report.configs.get(task, Task()).metric_list or ()}


def _against_totals(
    path: Path, report: Report, task: str, results: list[Result], measures: list[str]
) -> Iterator[Finding]:
    totals = report.results.get(task, {})
    count = report.counts.get(task, {}).get("effective", totals.get("sample_len"))
    yield from check_count(path, len(results), count)
    for name in measures:
        causes = missing_samples(len(results), count)
        how = _metrics(report, task).get(name.partition(",")[0], {}).get("aggregation", "mean")
        if how != "mean":
            causes.append(
                f"lm-eval aggregates it by {portable_text(str(how)).partition('(')[0]:.40}"
            )
        if left_out := sum(name in result.gaps for result in results):
            causes.append(f"evh leaves out {counted(left_out, 'sample')} with no number")
        found = mean(result.measures[name] for result in results if name in result.measures)
        reported = totals.get(name, totals.get(f"{name},none"))
        yield from check_figure(path, name, found, reported, causes)
    if broken := sum(bool(result.error) for result in results):
        message = (
            f"{path.name}: the log-likelihoods of {counted(broken, 'sample')} are NaN. lm-eval "
            "scores them as a choice, and evh as gaps"
        )
        yield Finding(findings.TOTALS_DIFFER, message, "check the model's dtype, and run it again")


def _about_repeats(path: Path, passes: list[list[Result]]) -> Iterator[Finding]:
    if len(passes) > 1:
        message = (
            f"{path.name}: lm-eval scored each document once, whatever its {len(passes)} repeats; "
            "the imported scores stand in the first pass"
        )
        yield Finding(
            findings.SCORED_ONCE, message, "a `scorer` in the goal file scores every pass"
        )


def _notes(path: Path, report: Report, task: str, left_out: list[str]) -> list[Finding]:
    notes = []
    if task not in report.results:
        message = f"{path} has no results file beside it, so its totals are not checked"
        fix = "put the run's results_*.json in its folder"
        notes.append(Finding(findings.NO_TOTALS, message, fix))
    if left_out:
        message = f"{path}: left out for want of one number per item: {listed(left_out)}"
        notes.append(Finding(findings.MEASURE_LEFT_OUT, message, "score the outputs with --scorer"))
    return notes


LM_EVAL = Importer(title="lm-evaluation-harness", recognises=is_log, read=_read, logs_of=samples_of)
