"""The bridge to agentic-evalkit. No other part of evh imports that package."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from evh.errors import missing_extra
from evh.graders.context import active_context
from evh.project.goldens import output_text
from evh.project.items import Item
from evh.project.rubrics import read_rubric
from evh.providers.failures import CallFailure
from evh.providers.output import Output
from evh.records.ids import digest
from evh.records.rows import Call, InputRow, Unscored

__all__ = ["adapter", "rubric", "sample", "scorer", "target"]

Missing = Literal["unavailable", "zero", "renormalize"]
_NO_VERDICT = ("abstain", "error", "unavailable")
_SKIP_CODES = ("not_configured", "judge_error", "unparseable")
_NO_TIME = datetime.fromtimestamp(0, UTC)
"""A score must not depend on when it was made."""


def sample(item: Item | InputRow) -> Any:
    """The item as an `EvalSample`. An input that is no object becomes `{"input": ...}`."""
    labels: dict[str, Any] = {}
    if isinstance(item, Item):
        carried = {
            "context": item.context,
            "golden_output_error": item.golden_output_error,
            "expected_text_present": item.expected_text_present,
            "judge_required": active_context().grading.judge_required,
        }
        reference = (
            item.golden_output_text if item.expected in (None, "") else output_text(item.expected)
        )
        labels = {
            "reference": reference,
            "metadata": item.meta
            | {key: value for key, value in carried.items() if value is not None},
        }
    return _kit("models").EvalSample(
        sample_id=item.id,
        input=_as_object(item.input, "input"),
        source_digest=digest(item.input),
        adapter="evh",
        **labels,
    )


def scorer(grader: Any, *, missing: Missing = "unavailable") -> Callable[..., Awaitable[Any]]:
    """A grader as a `score` function. It gives `score`, `passed` and a measure for each child."""
    models = _kit("models")
    if missing not in ("unavailable", "zero", "renormalize"):
        raise ValueError("`missing` is unavailable, zero or renormalize")

    async def score(item: Item, output: Any, call: Call) -> Any:
        execution = models.NormalizedExecutionResult(
            sample_id=item.id,
            attempt=1,
            status="completed",
            output=_as_object(output, "output"),
            latency_ms=None if call.seconds is None else call.seconds * 1000,
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            cost_usd=call.cost_usd,
            started_at=_NO_TIME,
            finished_at=_NO_TIME,
        )
        active_context().facts["expected_text_present"] = item.expected_text_present
        result = await grader.grade(sample(item), execution)
        return _measures(result.model_dump(mode="json"), missing)

    return score


def adapter(target: Any) -> Callable[[InputRow, dict[str, Any]], Awaitable[Output]]:
    """A target as a `run` function. evh's runner keeps the time-out."""
    _kit("targets")

    async def run(item: InputRow, config: dict[str, Any]) -> Output:
        done = await target.execute(sample(item), attempt=1, timeout_seconds=None)
        if done.status != "completed":
            timed_out = done.status == "timeout"
            reason = f"{done.status}: {(done.error or {}).get('message', 'it gave no reason')}"
            raise CallFailure(
                "timeout" if timed_out else "adapter_error", reason, retryable=timed_out
            )
        seconds = None if done.latency_ms is None else done.latency_ms / 1000
        return Output(
            done.output,
            done.model_name,
            done.input_tokens,
            done.output_tokens,
            cost_usd=done.cost_usd,
            seconds=seconds,
        )

    return run


def target(
    run: Callable[..., Any], config: Mapping[str, Any] | None = None, *, name: str = "evh"
) -> Any:
    """An adapter's `run` as a `CallableTarget`. That passes no id, so a digest stands in."""
    import asyncio

    async def call(given: dict[str, Any]) -> dict[str, Any]:
        value = given["input"] if given.keys() == {"input"} else given
        answer = await asyncio.to_thread(run, InputRow(digest(value), value), dict(config or {}))
        answer = await answer if inspect.isawaitable(answer) else answer
        return _as_object(answer.value if isinstance(answer, Output) else answer, "output")

    return _kit("targets").CallableTarget(call, name=name)


def rubric(file: str | Path) -> Any:
    """A rubric file as a `Rubric`, which holds no graders, levels, thresholds or policy."""
    kit, path = _kit("graders"), Path(file)
    read = read_rubric(path.read_bytes(), str(path))
    criteria = (
        kit.RubricCriterion(
            criterion_id=each.name,
            description=each.description or each.name,
            scale="bounded",
            scale_min=each.range[0],
            scale_max=each.range[1],
            weight=each.weight,
            hard_gate=each.hard_gate is not False,
        )
        for each in read.criteria
    )
    return kit.Rubric(rubric_id=read.name or path.stem, criteria=tuple(criteria))


def _measures(result: dict[str, Any], missing: Missing) -> dict[str, Any]:
    """A composite drops a child with no verdict, even a hard gate, so each child is read."""
    children = list(_descendants(result))
    measures: dict[str, Any] = {}
    for number, child in enumerate(children, 1):
        taken = child["grader"] in (*measures, "score", "passed")
        measures[f"{child['grader']}_{number}" if taken else child["grader"]] = _value(child)
    total = _value(result)
    passed: bool | Unscored = total if isinstance(total, Unscored) else result["status"] == "pass"
    absent = [c for c in children if not _has_score(c) and (c["weight"] or c["hard_gate"])]
    if absent:
        active_context().facts["missing_criteria"] = True
        names = ", ".join(child["grader"] for child in absent)
        incomplete = Unscored(f"{names} could not be scored", "missing_criteria")
        if missing == "zero":
            total, passed = _counting_absent_as_zero(result), False
        elif any(child["weight"] for child in absent) and missing == "unavailable":
            total = passed = incomplete
        elif any(child["weight"] for child in absent) and not isinstance(total, Unscored):
            active_context().facts["renormalized"] = True
        if passed is True and any(child["hard_gate"] for child in absent):
            passed = incomplete
    return {"score": total, "passed": passed, **measures}


def _descendants(result: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for child in result["evidence"].get("children", ()):
        yield child
        yield from _descendants(child)


def _has_score(result: dict[str, Any]) -> bool:
    return result["status"] not in _NO_VERDICT and result["score"] is not None


def _value(result: dict[str, Any]) -> float | Unscored:
    evidence = result["evidence"]
    said = evidence.get("judge_skip_reason") or evidence.get("reason") or evidence.get("error")
    reason = str(said or "the grader gave no score")
    is_judge = result.get("grader_type") == "judge"
    if evidence.get("judge_skipped") or (is_judge and not _has_score(result)):
        code = evidence.get("judge_skip_code")
        code = code if code in _SKIP_CODES else "judge_error"
        return active_context().judge_skipped(code, reason).gap
    if _has_score(result):
        return float(result["score"])
    return Unscored(reason, result["status"] if result["status"] in _NO_VERDICT else "unscored")


def _counting_absent_as_zero(result: dict[str, Any]) -> float:
    children = result["evidence"].get("children")
    if not children:
        return float(result["score"]) if _has_score(result) else 0
    earned = sum(child["weight"] * _counting_absent_as_zero(child) for child in children)
    return float(earned / (sum(child["weight"] for child in children) or 1))


def _as_object(value: Any, key: str) -> dict[str, Any]:
    return value if isinstance(value, dict) else {key: value}


def _kit(part: str) -> Any:
    try:
        return import_module(f"agentic_evalkit.{part}")
    except ImportError:
        raise RuntimeError(str(missing_extra("evalkit", "evh.evalkit"))) from None
