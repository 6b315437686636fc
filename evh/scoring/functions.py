"""Each kind of scorer as a function to call: a Python file's, a built-in, or a rubric's."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from evh import graders
from evh.graders.context import Context, Judge, NoEvidence
from evh.graders.rubric_total import judge_options, rubric_measures
from evh.identity.scorers import ScorerSource
from evh.project.items import Item
from evh.project.rubrics import Criterion, Rubric
from evh.records.rows import Call, Classes, Gap, Unscored
from evh.scoring.measures import to_value
from evh.store.tree import project_path
from evh.usercode import loading

Score = Callable[[Item, Any, Call | None], Any]


class Functions(NamedTuple):
    score: Score
    score_error: Callable[[Item, Gap], Any] | None = None


def functions_of(source: ScorerSource, root: Path, context: Context, judge: Judge) -> Functions:
    if source.builtin:
        context.measure = "score"
        return Functions(_bound(getattr(graders, source.builtin), judge, source.grading.options))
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


def _bound(function: Callable[..., Any], judge: Judge, options: Mapping[str, Any]) -> Score:
    signature = inspect.signature(function)
    fixed = {**options, **({"judge": judge} if "judge" in signature.parameters else {})}
    if unknown := _unknown_options(signature, options):
        raise TypeError(f"{getattr(function, '__name__', 'the grader')} {unknown}")
    if "call" in signature.parameters:
        return lambda item, output, call: _result(
            function(item, output, call=call or Call(), **fixed)
        )
    return lambda item, output, call: _result(function(item, output, **fixed))


def _unknown_options(signature: inspect.Signature, options: Mapping[str, Any]) -> str | None:
    parameters = list(signature.parameters.values())[2:]
    known = [each.name for each in parameters if each.name not in ("call", "judge")]
    if options.keys() <= set(known) or any(each.kind is each.VAR_KEYWORD for each in parameters):
        return None
    return f"has no option `{min(options.keys() - known)}`; it takes {', '.join(known) or 'none'}"


def _rubric(
    context: Context, rubric: Rubric, modules: Callable[[str], ModuleType], judge: Judge
) -> Score:
    criteria = {each.name: _criterion(each, modules, judge) for each in rubric.criteria}

    def score(item: Item, output: Any, call: Call | None) -> Any:
        given = {}
        for name, grade in criteria.items():
            context.measure = name
            try:
                given[name] = _number(name, grade(item, output, call))
            except NoEvidence as missing:
                given[name] = missing.gap
        return rubric_measures(context, rubric, item, output, given)

    return score


def _criterion(criterion: Criterion, modules: Callable[[str], ModuleType], judge: Judge) -> Score:
    if criterion.function:
        file, name = criterion.function
        function = _function(modules(project_path(file, criterion.name)), name, file)
        return _bound(function, judge, criterion.options)
    described = judge_options(criterion) if criterion.builtin == "criterion" else {}
    return _bound(getattr(graders, criterion.builtin or ""), judge, described | criterion.options)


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
