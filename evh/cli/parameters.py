"""A function's annotated parameters, as the flags and arguments of a command."""

import inspect
import math
from collections.abc import Callable
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click


class Parameter:
    """Goes in `Annotated`, beside a type. `checks` are those of Click's ranges or `Path`."""

    def __init__(self, *flags: str, help: str, metavar: str | None = None, **checks: Any) -> None:
        self.flags, self.help, self.metavar, self.checks = flags, help, metavar, checks


class Option(Parameter):
    """Without a flag of its own, it is named after the function's parameter."""


class Argument(Parameter):
    pass


def command_for(name: str, function: Callable[..., Any]) -> click.Command:
    parameters = inspect.signature(function).parameters.values()
    return click.Command(
        name, params=list(map(_for_click, parameters)), callback=function, help=function.__doc__
    )


def _for_click(parameter: inspect.Parameter) -> click.Parameter:
    kind, about = get_args(parameter.annotation)
    if get_origin(kind) in (Union, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    if is_list := get_origin(kind) is list:
        (kind,) = get_args(kind)
    settings: dict[str, Any] = {
        "type": _type(kind, about.checks),
        "help": about.help,
        "metavar": about.metavar,
        "required": parameter.default is parameter.empty,
    }
    if is_list:
        settings["callback"] = lambda _context, _parameter, given: list(given) or None
    elif not settings["required"]:
        settings["default"] = parameter.default
    if isinstance(about, Argument):
        return _Argument([parameter.name], nargs=-1 if is_list else 1, **settings)
    flags = about.flags or [f"--{parameter.name.replace('_', '-')}"]
    return click.Option(
        [*flags, parameter.name],
        is_flag=kind is bool,
        multiple=is_list,
        show_default=bool(parameter.default),
        **settings,
    )


def _type(kind: Any, checks: dict[str, Any]) -> Any:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind))
    if kind is Path:
        return click.Path(path_type=Path, **checks)
    return {int: _IntRange, float: _FloatRange}[kind](**checks) if checks else kind


class _Argument(click.Argument):
    def get_usage_pieces(self, ctx: click.Context) -> list[str]:
        name = f"{self.metavar}" if self.required else f"[{self.metavar}]"
        return [name if self.nargs == 1 else f"{name}..."]


class _IntRange(click.IntRange):
    name = "whole number"


class _FloatRange(click.FloatRange):
    """Click lets NaN through, as it is neither below a range nor above it."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number
