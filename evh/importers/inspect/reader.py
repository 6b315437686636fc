"""Inspect logs: one model on one task, with each epoch as a pass."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from evh import findings
from evh.findings import Finding
from evh.importers.importer import ChosenFields, Importer, Log
from evh.importers.inspect.layout import Header, Message, Output, Sample, Total, is_log, load_log
from evh.importers.parsing import finite, no_samples
from evh.importers.portable import portable, portable_text, settings_of
from evh.importers.results import Case, ImportedArm, Result
from evh.importers.totals import compare_total, mean
from evh.phrases import counted

_GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_ENDINGS = {"cancelled": "was cancelled", "error": "ended in an error"}
_PACING = {"max_connections", "max_retries", "timeout", "attempt_timeout"}


def _read(path: Path, fields: ChosenFields) -> list[Log]:
    header, samples = load_log(path)
    if not samples:
        raise no_samples(path, "run the task again without --no-log-samples")
    spec, totals = header.eval, _totals(header)
    latest = {(sample.epoch, str(sample.id)): sample for sample in samples}
    ordered = [latest[key] for key in sorted(latest, key=lambda key: (key[0], _natural(key[1])))]
    for sample in ordered:
        if sample.score and not sample.scores:
            sample.scores = {totals[0].name if totals else "score": sample.score}
    measures = _measures(totals, ordered)
    epochs: dict[int, list[Result]] = defaultdict(list)
    for sample in ordered:
        result = _result(sample, _case(sample, fields, path), measures)
        _add_usage(result, sample, spec.model)
        epochs[sample.epoch].append(result)
    given = spec.model_generate_config | header.plan.config
    generate = {key: value for key, value in given.items() if key not in _PACING}
    config = settings_of(
        model=spec.model,
        solver=[{"name": step.solver, **step.params} for step in header.plan.steps],
        task_args=spec.task_args,
        model_args=spec.model_args,
        generate=generate,
    )
    arm = ImportedArm(
        name=portable_text(spec.model),
        config=config,
        passes=list(epochs.values()),
        tool="inspect",
        file=path.name,
        scorer=_scorer(header, totals, measures),
    )
    log = Log(
        task=spec.task.rpartition("/")[2],
        arm=arm,
        measures=list(measures),
        path=path,
        run=f"{spec.task_id} {spec.created}",
        variant="+".join(step.solver.rpartition("/")[2] for step in header.plan.steps),
        settings=portable(generate | spec.model_args | spec.task_args),
        notes=_notes(path, header, totals, arm),
    )
    return [log]


def _natural(text: str) -> list[str]:
    """A key that sorts 2 before 10: samples are logged in the order in which they finish."""
    return [*(part.zfill(20) for part in re.split(r"(\d+)", text)), text]


def _totals(header: Header) -> list[Total]:
    if header.results is None:
        return []
    if only := header.results.scorer:
        return [Total(only.name, params=only.params, metrics=header.results.metrics)]
    return header.results.scores


def _values(sample: Sample) -> list[tuple[str, str, Any]]:
    """Each measure, its scorer and its value. A score may be a dict of several."""
    values: list[tuple[str, str, Any]] = []
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            values += ((f"{scorer}.{key}", scorer, each) for key, each in score.value.items())
        else:
            values.append((scorer, scorer, score.value))
    return values


def _measure_of(total: Total) -> str:
    return total.name if total.scorer in (None, total.name) else f"{total.scorer}.{total.name}"


def _measures(totals: list[Total], samples: list[Sample]) -> dict[str, str]:
    """Each measure's scorer, in the order in which Inspect reports them."""
    found = {name: scorer for sample in samples for name, scorer, _ in _values(sample)}
    # A scorer of dicts gives one bare NaN for a sample that it could not score.
    split = {scorer for name, scorer in found.items() if name != scorer}
    order = [*map(_measure_of, totals), *found]
    return {name: found[name] for name in order if name in found and name not in split}


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        return _GRADES.get(value, _WORDS.get(value.lower(), finite(value)))
    return finite(value)


def _result(sample: Sample, case: Case, measures: dict[str, str]) -> Result:
    output = _completion(sample.output)
    result = Result(case=case, output=output, has_output=output is not None)
    if sample.error:
        result.error = portable_text(sample.error.message) or "the sample failed"
        result.gaps = dict.fromkeys(measures, "the sample failed")
        return result
    values = {name: value for name, _, value in _values(sample)}
    for name, scorer in measures.items():
        value = values.get(name)
        if (number := _number(value)) is not None:
            result.measures[name] = number
        elif value is not None:
            result.gaps[name] = f"Inspect's score is not a number: {value!r:.60}"
        elif name in values or scorer in values or scorer not in (sample.scores or {}):
            result.gaps[name] = "Inspect did not score it"
    return result


def _completion(output: Output) -> str | None:
    if output.completion or not output.choices:
        return output.completion or None
    content = output.choices[0].message.content
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if _is_text(part))
    return content


def _is_text(part: dict[str, Any]) -> bool:
    return bool(part.get("type", "text") == "text")


def _case(sample: Sample, fields: ChosenFields, path: Path) -> Case:
    given = sample.input if isinstance(sample.input, str) else list(map(_message, sample.input))
    question = _attached(given, sample.attachments)
    metadata = sample.metadata or {}
    case = Case(
        id=str(sample.id),
        input={"question": question, "choices": sample.choices} if sample.choices else question,
        expected=None if sample.target in ("", []) else sample.target,
        meta=metadata,
    )
    own = {"id": sample.id, "input": question, "choices": sample.choices, "target": sample.target}
    # `question` is the default input's name for it, and what other tools' records tend to call it.
    record = {"question": question} | metadata | own | {"metadata": metadata}
    return fields.apply(case, record, f"{path} sample {case.id!r}")


def _message(message: Message) -> dict[str, Any]:
    """Without its id, which is drawn anew for each run."""
    return {"role": message.role, "content": message.content}


def _attached(value: Any, attachments: dict[str, str]) -> Any:
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
    if isinstance(value, list):
        return [_attached(each, attachments) for each in value]
    if isinstance(value, dict):
        return {k: _attached(each, attachments) for k, each in value.items() if each is not None}
    return value


def _add_usage(result: Result, sample: Sample, model: str) -> None:
    """A sample's totals include a grader's calls, so a lone reply's own figures come first."""
    prompts = [] if isinstance(sample.input, str) else sample.input
    replies = [sum(m.role == "assistant" for m in each) for each in (sample.messages, prompts)]
    usage, seconds = sample.model_usage.get(model), sample.working_time or sample.total_time
    if replies[0] - replies[1] <= 1:
        usage, seconds = sample.output.usage or usage, sample.output.time or seconds
    result.seconds = seconds
    if usage:
        cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        result.input_tokens = usage.input_tokens + cached
        result.output_tokens = usage.output_tokens
        result.cost_usd = usage.total_cost


def _scorer(header: Header, totals: list[Total], measures: dict[str, str]) -> Any:
    if not measures:
        return None
    options = {scorer.name: scorer.options or {} for scorer in header.eval.scorers or []}
    options |= {total.scorer or total.name: total.params for total in totals}
    scorers = {name: options.get(name, {}) for name in sorted(set(measures.values()))}
    grader = (header.eval.model_roles or {}).get("grader")
    return settings_of(tool="inspect", scorers=list(map(list, scorers.items())), grader=grader)


def _notes(path: Path, header: Header, totals: list[Total], arm: ImportedArm) -> list[Finding]:
    results = [result for each in arm.passes for result in each]
    notes = []
    if header.status != "success":
        ending = _ENDINGS.get(header.status, "did not finish")
        notes.append(
            Finding(
                findings.LOG_CANCELLED if header.status == "cancelled" else findings.LOG_UNFINISHED,
                f"{path}: the run {ending}; it holds {counted(len(results), 'sample')}",
                "finish it with `inspect eval-retry`, and import the new log",
            )
        )
    if header.results and header.results.total_samples:
        notes += compare_total(path, "the count", len(results), header.results.total_samples)
    for total in totals:
        name = _measure_of(total)
        reported = total.metrics.get("accuracy") or total.metrics.get("mean") or {}
        by_item: dict[str | None, list[float]] = defaultdict(list)
        for result in results:
            if name in result.measures:
                by_item[result.case.id].append(result.measures[name])
        found = mean(sum(values) / len(values) for values in by_item.values())
        what = name if total.reducer in (None, "mean") else f"{name} (by mean, not {total.reducer})"
        notes += compare_total(path, what, found, reported.get("value"))
    return notes


INSPECT = Importer(title="Inspect", recognises=is_log, read=_read)
