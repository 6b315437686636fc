"""evh's public Python names. Everything that is not listed here is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evh import graders as graders
    from evh.api import Project as Project
    from evh.api import open_project as open_project
    from evh.errors import EvhError as EvhError
    from evh.errors import JudgeRequiredError as JudgeRequiredError
    from evh.project.items import Item as Item
    from evh.providers.output import Output as Output
    from evh.records.rows import Call as Call
    from evh.records.rows import Classes as Classes
    from evh.records.rows import Score as Score
    from evh.records.rows import Unscored as Unscored

# Loaded on first use: every command, and every scorer's process, imports this package.
_HOMES = {
    "Call": "evh.records.rows",
    "Classes": "evh.records.rows",
    "EvhError": "evh.errors",
    "Item": "evh.project.items",
    "JudgeRequiredError": "evh.errors",
    "Output": "evh.providers.output",
    "Project": "evh.api",
    "Score": "evh.records.rows",
    "Unscored": "evh.records.rows",
    "open_project": "evh.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("graders", "evalkit"):
        return import_module(f"evh.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'evh' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
