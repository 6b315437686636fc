"""The keys of a goal file that say how outputs are scored."""

import math
from typing import Annotated, Any

from msgspec import Meta

from evh.project.config import Section
from evh.project.endpoints import Embeddings, Endpoint

Scale = tuple[float, float]
USUAL_BAND = (2.0, 60.0)
USUAL_SCALE = (0.0, 1.0)


class Judge(Endpoint, frozen=True, kw_only=True):
    model: str = ""
    function: str | None = None
    """In place of a model: a Python file with `judge(prompt)`, which returns the reply."""
    scale: Scale = USUAL_SCALE
    """The lowest and the highest rating that the judge gives."""
    version: int | str = 1
    """For a change that the judge's name does not show. A new one asks for all replies again."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.model) == bool(self.function):
            raise ValueError("a judge has either `model` or `function`")
        if not 0 < self.scale[1] - self.scale[0] < math.inf:
            raise ValueError("`scale` runs from low to high, such as [1, 10]")


class EfficiencySlo(Section, frozen=True, kw_only=True):
    # Any value is let in, since a bad band is a warning and not an error.
    good_seconds: Any = USUAL_BAND[0]
    bad_seconds: Any = USUAL_BAND[1]

    @property
    def band(self) -> tuple[float, float] | None:
        """None where the two do not make a band."""
        good, bad = self.good_seconds, self.bad_seconds
        numbers = {type(good), type(bad)} <= {int, float}
        return (float(good), float(bad)) if numbers and 0 <= good < bad < math.inf else None


class ScoringFile(Section, frozen=True, kw_only=True):
    scorer: str | None = None
    """A Python or rubric file, or `builtin:NAME`. Left out: each adapter's own `score()`."""
    scorer_options: dict[str, Any] = {}
    """For a built-in, such as the `pattern` of `builtin:regex`."""
    scorer_files: tuple[str, ...] = ()
    """What else the scorer reads: paths or patterns. They are part of its id."""
    scorer_timeout: Annotated[float, Meta(gt=0)] = 300
    """Seconds that the scorer may take to load, and for each item."""
    answer_field: str | None = None
    """The part of an output that graders take for the answer."""
    context_field: str | None = None
    """The part of an output that is judged in place of the item's context."""
    efficiency_slo: EfficiencySlo = EfficiencySlo()
    embeddings: Embeddings = Embeddings()
    judge: Judge | None = None
    judge_required: bool = False
    """Whether an item that the judge skipped makes the command fail."""
    min_kappa: Annotated[float, Meta(ge=-1, le=1)] | None = None
    """The gate refuses a judge that is not calibrated to at least this."""

    def scoring_secrets(self) -> list[str]:
        """The environment variables that hold keys for scoring."""
        endpoints = filter(None, (self.judge, self.embeddings))
        return [each.api_key_env for each in endpoints if each.api_key_env]
