"""Where batches are scored. Scores are the same bytes wherever that is."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from evh.scoring.workers import warm_up

if TYPE_CHECKING:
    from evh.findings import Finding
    from evh.identity.scorers import ScorerSource
    from evh.scoring.batch import Batch, BatchScores
    from evh.usercode.call_pool import CallPools


class Executor(Protocol):
    pools: "CallPools"
    """This machine's workers for adapters and function judges. They close with the executor."""

    def map(self, source: "ScorerSource", batches: Iterable["Batch"]) -> Iterator["BatchScores"]:
        """The scores of each batch, in order. Only a few batches are held at a time."""

    def notes(self) -> list["Finding"]:
        """What there is to say of the scorers that it has run so far."""

    def close(self) -> None: ...


def executor_for(root: Path, jobs: int | None = None, scheduler: str | None = None) -> Executor:
    if scheduler is not None:
        from evh.scoring.workers.cluster import Cluster

        return Cluster(root, scheduler)
    warm_up(root)  # Before the import below, so that the two overlap.
    from evh.scoring.workers.local import Processes

    return Processes(root, jobs)
