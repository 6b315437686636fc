"""What the goal file tells graders, and how much of that is part of a scorer's id."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct

from evh.project.builtins import raised_versions, released_digests, settings_used
from evh.project.endpoints import Embeddings, Endpoint
from evh.project.goals import Goal
from evh.project.scorer_settings import USUAL_BAND, USUAL_SCALE, Judge, Scale
from evh.records.ids import digest
from evh.store.tree import Tree
from evh.usercode.code import Code, existing_file, gather

NO_BASELINE = "none"


class Grading(Struct, frozen=True, kw_only=True):
    """Each part is set only where the scorer can make use of it, so no other moves the id."""

    graders: dict[str, str] = {}
    """The first release's digests of the built-ins that the scorer imports."""
    versions: dict[str, int] = {}
    """Of the built-ins that it can call, where these are past 1."""
    options: dict[str, Any] = {}
    answer_field: str | None = None
    context_field: str | None = None
    band: tuple[float, float] | None = None
    embeddings: Embeddings | None = None
    uses_judge: bool = False
    judge: dict[str, str] | None = None
    """All that decides the judge's reply to a prompt, or None where the goal has no judge.

    It is in every reply's key, so a new entry here makes users pay for their replies again.
    """
    judge_code: Code | None = None
    scale: Scale = USUAL_SCALE
    judge_required: bool = False
    """Set only for the evalkit bridge, whose graders are shown it."""
    baseline: str | None = None
    """For a scorer that is given the baseline's outputs: that run's id, or NO_BASELINE."""
    warnings: tuple[str, ...] = ()

    @property
    def asks_models(self) -> bool:
        return self.uses_judge or bool(self.embeddings and self.embeddings.is_remote)

    @property
    def embedder(self) -> dict[str, str] | None:
        return _model(self.embeddings) if self.embeddings else None

    def settings(self) -> dict[str, Any]:
        """For the id and the record. Free-form tables could hold a secret, so they are digests."""
        parts = {
            "graders": self.graders,
            "versions": self.versions,
            "options": digest(self.options) if self.options else None,
            "answer_field": self.answer_field,
            "context_field": self.context_field,
            "efficiency_slo": list(self.band or ()),
            "embeddings": self.embedder,
            "judge": self.judge,
            "judge_scale": list(self.scale) if self.scale != USUAL_SCALE else None,
            "judge_required": self.judge_required,
            "baseline": self.baseline,
        }
        return {key: value for key, value in parts.items() if value}


def grading_for(
    tree: Tree, goal: Goal, imported: Collection[str], called: Collection[str], *, uses_judge: bool
) -> Grading:
    """`imported` built-ins bring their settings into the id, and `called` ones their versions."""
    used, judge = settings_used(imported), goal.judge if uses_judge else None
    code = None
    if judge and judge.function:
        code = gather(tree, existing_file(tree, judge.function, f"[judge] in {goal.path}"))
    band, is_timed = goal.efficiency_slo.band, "efficiency_slo" in used
    fallback = "`efficiency_slo` needs 0 <= good_seconds < bad_seconds, so {:g} and {:g} are used"
    return Grading(
        graders=released_digests(imported),
        versions=raised_versions(called),
        options=goal.scorer_options,
        answer_field=goal.answer_field if "answer_field" in used else None,
        context_field=goal.context_field if "context_field" in used else None,
        band=(band or USUAL_BAND) if is_timed else None,
        embeddings=goal.embeddings if "embeddings" in used else None,
        uses_judge=uses_judge,
        judge=_judge(judge, code) if judge else None,
        scale=judge.scale if judge and "judge" in used else USUAL_SCALE,
        judge_code=code,
        judge_required=goal.judge_required and "judge_required" in used,
        warnings=(fallback.format(*USUAL_BAND),) if is_timed and band is None else (),
    )


def _judge(judge: Judge, code: Code | None) -> dict[str, str]:
    version = {} if str(judge.version) == "1" else {"version": str(judge.version)}
    return ({"function": code.id} if code else _model(judge)) | version


def _model(endpoint: Endpoint) -> dict[str, str]:
    parameters = {"parameters": digest(endpoint.parameters)} if endpoint.parameters else {}
    return {"model": endpoint.model, **parameters}
