"""The keys of a goal file that say how outputs are scored."""

from typing import Annotated

from msgspec import Meta

from evh.project.config import Table


class ScoringFile(Table, frozen=True, kw_only=True):
    scorer: str | None = None
    """A path from the project's root. Left out: each arm's adapter's own `score()`."""
    scorer_files: tuple[str, ...] = ()
    """What else the scorer reads: paths or patterns. They are part of its id."""
    scorer_timeout: Annotated[float, Meta(gt=0)] = 300
    """Seconds that the scorer may take to load, and for each item."""

    def scoring_secrets(self) -> list[str]:
        """The environment variables that hold keys for scoring."""
        return []
