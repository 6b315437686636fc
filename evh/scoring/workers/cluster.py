"""Scoring on a Dask cluster. Workers get the hashed source and their items: no shared disk."""

import atexit
import tempfile
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from evh import findings
from evh.errors import EvhError, missing_extra
from evh.identity.scorers import ScorerSource
from evh.scoring.batch import Batch, BatchScores
from evh.scoring.workers.supervisor import Supervisor
from evh.usercode.code import Code

_on_this_thread = threading.local()


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("dask", "--scheduler") from None
    try:
        return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        message = f"no Dask scheduler answers at {address}: {error}"
        raise EvhError(findings.NO_SCHEDULER, message, "start one with: dask scheduler") from None


def unpacked(code: Code) -> tempfile.TemporaryDirectory[str]:
    """The code's files in a folder of their own, for code that opens a file that it declared."""
    folder = tempfile.TemporaryDirectory(prefix="evh-")
    for path, content in code.files.items():
        target = Path(folder.name, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    return folder


class Cluster:
    def __init__(self, address: str) -> None:
        self.client = connect(address)

    def map(self, source: ScorerSource, batches: Iterable[Batch]) -> Iterator[BatchScores]:
        pending: deque[Any] = deque()
        ahead = 4 * max(1, sum(self.client.nthreads().values()))
        for batch in batches:
            pending.append(self.client.submit(_score, source, batch, pure=False))
            if len(pending) > ahead:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def close(self) -> None:
        self.client.close()

    def _result(self, future: Any) -> BatchScores:
        try:
            scores: BatchScores = future.result()
        except Exception as error:  # The scorer's own failures come back as values.
            fix = "install this version of evh on every worker, and check the cluster's logs"
            raise EvhError(findings.CLUSTER_FAILED, f"the cluster failed: {error!r}", fix) from None
        return scores


def _score(source: ScorerSource, batch: Batch) -> BatchScores:
    """Runs on a worker's thread, which keeps one watched process for the scorer last used."""
    held = _on_this_thread.__dict__
    if held.get("source") != source:
        if "supervisor" in held:
            held["supervisor"].close()
        folder = unpacked(source.code)
        held.update(source=source, folder=folder, supervisor=Supervisor(Path(folder.name)))
        atexit.register(held["supervisor"].close)
    scores: BatchScores = held["supervisor"].score(held["source"], batch)
    return scores
