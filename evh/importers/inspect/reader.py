"""Inspect logs: one model on one task, with each epoch as a pass."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evh import findings
from evh.findings import Finding
from evh.importers.importer import Attempt, ChosenFields, Importer, Log
from evh.importers.inspect.layout import Header, Message, Output, Sample, is_log, load_log
from evh.importers.inspect.scores import Scores
from evh.importers.parsing import no_samples
from evh.importers.portable import portable, portable_text, settings_of
from evh.importers.results import TRUNCATED, Case, ImportedArm, Result
from evh.importers.totals import cut_off
from evh.phrases import counted, listed
from evh.records.transcripts import chat_call, plain_content

_ENDINGS = {"cancelled": "was cancelled", "error": "ended in an error"}
_PACING = {"max_connections", "max_retries", "timeout", "attempt_timeout"}


def _read(path: Path, fields: ChosenFields) -> list[Log]:
    header, samples = load_log(path)
    if not samples:
        raise no_samples(path, "run the task again without --no-log-samples")
    spec = header.eval
    latest = {(sample.epoch, str(sample.id)): sample for sample in samples}
    ordered = [latest[key] for key in sorted(latest, key=lambda key: (key[0], _natural(key[1])))]
    scores = Scores(header, ordered)
    epochs: dict[int, list[Result]] = defaultdict(list)
    for sample in ordered:
        result = _result(sample, _case(sample, fields, path))
        scores.add_to(result, sample)
        _add_usage(result, sample, spec.model)
        epochs[sample.epoch].append(result)
    results = [result for each in epochs.values() for result in each]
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
        scorer=scores.scorer(),
        notes=[
            *_unfinished(path, header, len(results)),
            *scores.notes(path, results),
            *cut_off(path, results),
            *_limits(path, ordered),
        ],
    )
    has_losses = any(each.error or each.invalidation is not None for each in ordered)
    is_complete = header.status == "success" and not has_losses
    log = Log(
        task=spec.task.rpartition("/")[2],
        arm=arm,
        measures=list(scores.measures),
        path=path,
        run=f"{spec.task_id} {spec.created}",
        variant="+".join(step.solver.rpartition("/")[2] for step in header.plan.steps),
        settings=portable(generate | spec.model_args | spec.task_args),
        aggregate=scores.aggregate(results),
        attempt=Attempt(spec.task_id, is_complete, spec.created) if spec.task_id else None,
    )
    return [log]


def _natural(text: str) -> list[str]:
    """A key that sorts 2 before 10: samples are logged in the order in which they finish."""
    return [*(part.zfill(20) for part in re.split(r"(\d+)", text)), text]


def _result(sample: Sample, case: Case) -> Result:
    output: Any = _completion(sample.output)
    last = sample.output.choices[0] if sample.output.choices else None
    if last and last.message.tool_calls and not (output or "").strip():
        output = _attached(_tool_calls(last.message), sample.attachments)
    result = Result(case=case, output=output, has_output=output is not None)
    result.messages = [_chat_message(each, sample.attachments) for each in _turns(sample)] or None
    if sample.invalidation is not None:
        result.error_code = "invalidated"
        result.error = str(sample.invalidation.get("reason") or "the sample was invalidated")
    elif sample.error:
        result.error = portable_text(sample.error.message) or "the sample failed"
    elif last and last.stop_reason in ("max_tokens", "model_length", "length"):
        result.error_code, result.error = TRUNCATED, "the token limit cut the reply off"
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
    return {"role": message.role, "content": message.content} | _tool_calls(message)


def _turns(sample: Sample) -> list[Message]:
    """Inspect's agents take the call that submits their answer out of the messages."""
    turns, choices = sample.messages.copy(), sample.output.choices
    replies = [number for number, each in enumerate(turns) if each.role == "assistant"]
    known = {call.id for each in turns for call in each.tool_calls or ()}
    made = choices[0].message.tool_calls if choices else None
    if replies and (taken_out := [call for call in made or () if call.id not in known]):
        last = turns[replies[-1]]
        turns[replies[-1]] = replace(last, tool_calls=[*(last.tool_calls or ()), *taken_out])
    return turns


def _chat_message(message: Message, attachments: dict[str, str]) -> dict[str, Any]:
    content = _attached(message.content, attachments)
    chat = {"role": message.role, "content": content}
    if isinstance(content, list):
        thoughts = [part for part in content if part.get("type") == "reasoning"]
        chat["content"] = plain_content([_part(each) for each in content if each not in thoughts])
        readable = (
            part.get("summary" if part.get("redacted") else "reasoning") for part in thoughts
        )
        if reasoning := "\n".join(str(each) for each in readable if each):
            chat["reasoning"] = reasoning
    if message.tool_calls:
        chat["tool_calls"] = [
            chat_call(str(c.function), _attached(c.arguments, attachments, keep_nulls=True), c.id)
            for c in message.tool_calls
        ]
    if message.role == "tool":
        about = {"tool_call_id": message.tool_call_id, "name": message.function}
        chat |= {key: value for key, value in about.items() if value}
    if error := message.error:
        said = error.get("message") if isinstance(error, dict) else error
        chat |= {"content": chat["content"] or said, "is_error": True}
    return chat


def _part(part: dict[str, Any]) -> dict[str, Any]:
    return {"type": "text", "text": part.get("text", "")} if _is_text(part) else part


def _tool_calls(message: Message) -> dict[str, Any]:
    calls = [{"name": c.function, "arguments": c.arguments} for c in message.tool_calls or ()]
    return {"tool_calls": calls} if calls else {}


def _attached(value: Any, attachments: dict[str, str], *, keep_nulls: bool = False) -> Any:
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
    if isinstance(value, list):
        return [_attached(each, attachments, keep_nulls=keep_nulls) for each in value]
    if isinstance(value, dict):
        return {
            key: _attached(each, attachments, keep_nulls=keep_nulls or key == "tool_calls")
            for key, each in value.items()
            if keep_nulls or each is not None
        }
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


def _unfinished(path: Path, header: Header, count: int) -> list[Finding]:
    if header.status == "success":
        return []
    code = findings.LOG_CANCELLED if header.status == "cancelled" else findings.LOG_UNFINISHED
    planned = len(header.eval.dataset.sample_ids or ()) * (header.eval.config.epochs or 1)
    held = f"{count:,} of {planned:,} samples" if planned > count else counted(count, "sample")
    ending = _ENDINGS.get(header.status, "did not finish")
    fix = "finish it with `inspect eval-retry`, and import the new log with --replace"
    return [Finding(code, f"{path.name}: the run {ending}; it holds {held}", fix)]


def _limits(path: Path, samples: list[Sample]) -> list[Finding]:
    kinds = [str(each.limit.get("type")) for each in samples if each.limit]
    message = (
        f"{path.name}: Inspect's {listed(sorted(set(kinds)))} limit stopped "
        f"{counted(len(kinds), 'sample')}; each is scored as it stood"
    )
    return (
        [Finding(findings.CUT_OFF, message, "raise the limit, unless it is part of the task")]
        if kinds
        else []
    )


INSPECT = Importer(title="Inspect", recognises=is_log, read=_read)
