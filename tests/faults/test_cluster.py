"""A real `dask scheduler` with two workers, on loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import right

distributed = pytest.importorskip("distributed")
DASK = str(Path(sys.executable).with_name("dask"))
SCORER = """
import os, pathlib, time
from helper import WEIGHT

BONUS = float((pathlib.Path(__file__).parent / "bonus.txt").read_text())

def score(item, output):
    time.sleep(0.002)
    if (trap := os.environ.get("TRAP")) and item.id == "i300" and not os.path.exists(trap):
        open(trap, "w").close()
        os.kill(os.getppid(), 9)
        time.sleep(60)
    assert "TRAP" not in os.environ or not os.path.exists("evh.toml")
    return {"correct": WEIGHT * (output == item.expected) + BONUS}
"""


@pytest.fixture
def cluster(tmp_path):
    """Its workers start in a folder of their own, and kill themselves once, at item i300."""
    folder, file = tmp_path / "cluster", tmp_path / "cluster/scheduler.json"
    folder.mkdir()
    shared = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    env = {**os.environ, "TRAP": str(folder / "sprung")}
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen([DASK, *words, *shared], cwd=folder, env=env, stderr=subprocess.DEVNULL)
        for words in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        with distributed.Client(scheduler_file=file, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            yield client.scheduler.address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_blobs_are_those_of_a_local_run_though_a_worker_is_killed(box, cluster):
    address, workers = cluster
    box.goal(items=600, settings='scorer_files = ["scorers/bonus.txt"]\n')
    box.write("scorers/bonus.txt", "0.125")
    box.write("scorers/helper.py", "WEIGHT = 0.5")
    box.answer("a", right(400, 600))
    box.write("scorers/g.py", SCORER)

    box.evh("rescore", "--out", "data/runs-local")
    box.evh("rescore", "--out", "data/runs-cluster", "--scheduler", address)
    assert sorted(str(worker.poll()) for worker in workers) == ["-9", "None"]
    local, remote = (
        list(box.files(f"data/runs-{where}/**/*.jsonl").values()) for where in ("local", "cluster")
    )
    assert local == remote
    assert local[0].startswith(b'{"id":"i0","measures":{"correct":0.625}}\n')

    box.write("scorers/g.py", "def score(item, output):\n    return 1 / (item.id != 'i5')\n")
    assert (
        "on item i5 of a: ZeroDivisionError"
        in box.error("rescore", "--scheduler", address)["message"]
    )


def test_a_run_on_the_cluster_has_every_item_though_a_worker_is_killed(box, cluster):
    address, workers = cluster
    box.goal(items=310, settings='[arms.a]\nadapter = "a.py"\n[[axis]]\nmeasure = "correct"\n')
    box.write("helper.py", "ANSWERS = ['yes', 'no']")
    box.write(
        "a.py",
        """
        import os
        from helper import ANSWERS

        def run(item, config):
            if item.id == "i300" and not os.path.exists(trap := os.environ["TRAP"]):
                open(trap, "w").close()
                os.kill(os.getpid(), 9)
            return ANSWERS[int(item.id[1:]) % 2] if "TRAP" in os.environ else "ran locally"
        """,
    )
    (arm,) = box.json("run", "--scheduler", address, "--concurrency", "4")["view"]["arms"]
    assert sorted(str(worker.poll()) for worker in workers) == ["-9", "None"]
    correct = arm["measures"]["correct"]
    assert (correct["hits"], correct["n"], arm["gaps"]) == (155, 310, {})
