"""The keys of a goal file that say what is run, and how."""

from typing import Any

from evh.project.config import Table
from evh.project.scorer_settings import ScoringFile


class Arm(Table, frozen=True, kw_only=True):
    adapter: str
    """A Python file with `run(item, config)`, from the project's root."""
    config: dict[str, Any] = {}
    files: tuple[str, ...] = ()
    """What else the arm's behaviour rests on: paths or patterns."""
    version: str | int | None = None
    """Change it when the system changed in a way that no file shows."""


class ArmsFile(ScoringFile, frozen=True, kw_only=True):
    arms: dict[str, Arm] = {}

    def arm_secrets(self) -> list[str]:
        """The environment variables that hold keys for running."""
        return []


def expand_arms(arms: dict[str, Arm], path: str) -> dict[str, Arm]:
    return arms
