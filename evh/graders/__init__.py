"""The built-in graders. Each takes `(item, output)`, and gives a number or `evh.Unscored`."""

import sys
from importlib import import_module
from typing import Any

from evh.graders.context import NoEvidence as NoEvidence
from evh.project.builtins import GRADERS, HELPERS

_EXPORTED = GRADERS | HELPERS
# `import *` must not hide a module that the scorer has imported, or a name likely to be its own.
_COMMON = {"preference", "retrieval", "tool_calls"}
__all__ = sorted({"NoEvidence", *_EXPORTED} - sys.stdlib_module_names - _COMMON)


def __getattr__(name: str) -> Any:
    """A grader is loaded on first use, so a scorer's process starts no slower for the others."""
    if name not in _EXPORTED:
        raise AttributeError(f"module 'evh.graders' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"evh.{_EXPORTED[name].home}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return ["NoEvidence", *_EXPORTED]
