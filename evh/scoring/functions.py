"""Each kind of scorer as a function to call: a Python file's, a built-in, or a rubric's."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from evh import graders
from evh.graders.context import Context, Judge, NoEvidence, active_context
from evh.graders.rubric_total import judge_options, rubric_measures
from evh.identity.scorers import ScorerSource
from evh.project.builtins import GRADERS
from evh.project.items import Item
from evh.project.rubrics import Criterion, Rubric
from evh.records.rows import Call, Classes, Gap, OutputRow, Score, Unscored
from evh.scoring.measures import to_value
from evh.store.tree import project_path
from evh.usercode import loading

Grade = Callable[[Item, OutputRow], Any]

NO_MESSAGES = (
    "no transcript was stored; return evh.Output(value, messages=...), set `messages = true` on "
    "the arm, or import with --messages (chat arms and logs keep theirs with format = 2)"
)


class Functions(NamedTuple):
    score: Grade
    score_error: Callable[[Item, Gap], Any] | None = None


def functions_of(source: ScorerSource, root: Path, context: Context, judge: Judge) -> Functions:
    if source.builtin:
        context.measure = "score"
        return Functions(_builtin(source.builtin, judge, source.grading.options))
    if source.rubric:
        modules = cache(lambda file: loading.load(source.code, root, sealed=True, file=file))
        return Functions(_rubric(context, source.rubric, modules, judge))
    module = loading.load(source.code, root, sealed=True)
    score = _bound(_function(module, "score", source.name), judge, {})
    handler = getattr(module, "score_error", None)
    return Functions(score, handler and (lambda item, error: _result(handler(item, error))))


def _function(module: ModuleType, name: str, file: str) -> Callable[..., Any]:
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise TypeError(f"{file} has no function {name}(item, output)")
    return function


def _builtin(name: str, judge: Judge, options: Mapping[str, Any]) -> Grade:
    function = getattr(graders, name)
    if not GRADERS[name].reads_messages:
        return _bound(function, judge, options)
    _check_options(function, options, filled=3)
    return lambda item, row: function(item, row.output, row.messages, **options)


def _bound(function: Callable[..., Any], judge: Judge, options: Mapping[str, Any]) -> Grade:
    signature = inspect.signature(function)
    fixed = {**options, **({"judge": judge} if "judge" in signature.parameters else {})}
    _check_options(function, options)
    asked = {"call": _call} if "call" in signature.parameters else {}
    if _is_left_open(signature, "messages", options):
        asked["messages"] = _messages
    elif _is_left_open(signature, "messages", options, default=None):
        asked["messages"] = lambda row: row.messages
    if _is_left_open(signature, "baseline", options):
        asked["baseline"] = _baseline
    if not asked:
        return lambda item, row: _result(function(item, row.output, **fixed))
    return lambda item, row: _result(
        function(item, row.output, **{name: get(row) for name, get in asked.items()}, **fixed)
    )


def _is_left_open(
    signature: inspect.Signature,
    name: str,
    options: Mapping[str, Any],
    default: Any = inspect.Parameter.empty,
) -> bool:
    """With another default or an option, a parameter of this name is the scorer's own."""
    if name in options or name not in list(signature.parameters)[2:]:
        return False
    given = signature.parameters[name]
    is_named = given.kind in (given.POSITIONAL_OR_KEYWORD, given.KEYWORD_ONLY)
    return is_named and given.default is default


def _call(row: OutputRow) -> Any:
    return row.call or Call()


def _messages(row: OutputRow) -> Any:
    """An empty list in its place would pass a check such as "no forbidden tool was called"."""
    if row.messages is None:
        raise NoEvidence("no_messages", NO_MESSAGES)
    return row.messages


def _baseline(row: OutputRow) -> Any:
    context = active_context()
    if context.grading.baseline is None:
        raise TypeError("a function that takes `baseline` must be a `def` in the scorer's own file")
    if context.baselines is None:
        raise NoEvidence("no_baseline", "no run is the baseline; `evh promote --arm ARM` names one")
    if row.id not in context.baselines:
        raise NoEvidence("no_baseline", "the baseline has no output for this item and input")
    return context.baselines[row.id]


def _check_options(
    function: Callable[..., Any], options: Mapping[str, Any], filled: int = 2
) -> None:
    parameters = list(inspect.signature(function).parameters.values())[filled:]
    known = [each.name for each in parameters if each.name not in ("call", "judge")]
    if options.keys() - known and all(each.kind is not each.VAR_KEYWORD for each in parameters):
        name, takes = getattr(function, "__name__", "the grader"), ", ".join(known) or "none"
        raise TypeError(f"{name} has no option `{min(options.keys() - known)}`; it takes {takes}")


def _rubric(
    context: Context, rubric: Rubric, modules: Callable[[str], ModuleType], judge: Judge
) -> Grade:
    criteria = {each.name: _criterion(each, modules, judge) for each in rubric.criteria}

    def score(item: Item, row: OutputRow) -> Any:
        given, reasons = {}, {}
        for name, grade in criteria.items():
            context.measure = name
            try:
                returned = grade(item, row)
            except NoEvidence as missing:
                returned = missing.gap
            given[name] = _number(name, returned)
            of_builtin = context.take_reason()
            reasons[name] = returned.why if isinstance(returned, Score) else of_builtin
        measures = rubric_measures(context, rubric, item, row.output, given)
        return measures | {n: Score(measures[n], why) for n, why in reasons.items() if why}

    return score


def _criterion(criterion: Criterion, modules: Callable[[str], ModuleType], judge: Judge) -> Grade:
    if criterion.function:
        file, name = criterion.function
        function = _function(modules(project_path(file, criterion.name)), name, file)
        return _bound(function, judge, criterion.options)
    described = judge_options(criterion) if criterion.builtin == "criterion" else {}
    return _builtin(criterion.builtin or "", judge, described | criterion.options)


def _number(name: str, returned: Any) -> float | Unscored:
    value = to_value(name, returned)
    if isinstance(value, Classes):
        return value.predicted == value.actual
    return Unscored(value.reason, value.code) if isinstance(value, Gap) else value


def _result(returned: Any) -> Any:
    return (
        _event_loop().run_until_complete(returned) if hasattr(returned, "__await__") else returned
    )


@cache
def _event_loop() -> Any:
    import asyncio

    return asyncio.new_event_loop()
