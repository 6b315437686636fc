"""Arms and items that are typed in another Unicode form than the project has them in."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any

from evh.errors import EvhError

_NAMING = ("arm", "arms", "keep", "a", "b", "what", "item")
"""The parameters of commands that name an arm or an item."""


def with_known_names(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command, given each such name as the project spells it."""

    @wraps(command)
    def call(**given: Any) -> Any:
        for key in _NAMING:
            if not "".join(typed := given.get(key) or ()).isascii():
                from evh.tables import spelled_as

                known = list(_known(key, given.get("goal_name"), given.get("at")))
                if isinstance(typed, str):
                    given[key] = spelled_as(typed, known)
                else:
                    given[key] = [spelled_as(each, known) for each in typed]
        return command(**given)

    return call


def _known(key: str, goal_name: str | None, at: str | None) -> Iterator[str]:
    from evh.cli import session
    from evh.records.runs import Run

    project = session.project(at, keeps_index=False)
    for name in [goal_name] if goal_name else project.goal_names():
        with suppress(EvhError):  # The command reports a broken goal, if it needs that one.
            goal = project.goal(name)
            if key == "item":
                yield from project.dataset_or_outline(goal).positions
            else:
                yield from goal.arms
                yield from (run.record.arm for run in project.store.ledger(name).of(Run))
