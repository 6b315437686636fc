"""The processes that scorers run in, on this machine or on a Dask cluster."""

import os
from pathlib import Path

from evh.usercode import launch

SERVICE = "evh.scoring.workers.service:serve"


def scorer_environment() -> dict[str, str]:
    """The order of a set must not differ between one scoring and the next."""
    return {**os.environ, "PYTHONHASHSEED": "0"}


def warm_up(root: Path) -> None:
    """Get ready to start workers, in the background. This module is quick to import."""
    launch.warm_up(root, SERVICE.partition(":")[0], scorer_environment())
