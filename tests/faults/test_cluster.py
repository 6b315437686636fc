"""A real `dask scheduler` with two workers, on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from arms import python_arm, rows
from sandbox import codes, right, values_of

distributed = pytest.importorskip("distributed")
DASK = str(Path(sys.executable).with_name("dask"))
SCORER = """
import os, pathlib, time
from dask_worker import kill_dask_worker
from helper import WEIGHT

BONUS = float((pathlib.Path(__file__).parent / "bonus.txt").read_text())

def score(item, output):
    time.sleep(0.002)
    if (trap := os.environ.get("TRAP")) and item.id == "i300" and not os.path.exists(trap):
        open(trap, "w").close()
        kill_dask_worker()
    assert "TRAP" not in os.environ or not os.path.exists("evh.toml")
    return {"correct": WEIGHT * (output == item.expected) + BONUS}
"""
KILLER = """
import psutil, time

def kill_dask_worker():
    next(each for each in psutil.Process().parents() if "--no-nanny" in each.cmdline()).kill()
    time.sleep(60)
"""
pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(box, tmp_path):
    """Its workers start in a folder of their own, and kill themselves once, at item i300."""
    folder, file = tmp_path / "cluster", tmp_path / "cluster/scheduler.json"
    folder.mkdir()
    box.write("dask_worker.py", KILLER)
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
        from dask_worker import kill_dask_worker
        from helper import ANSWERS

        def run(item, config):
            if item.id == "i300" and not os.path.exists(trap := os.environ["TRAP"]):
                open(trap, "w").close()
                kill_dask_worker()
            return ANSWERS[int(item.id[1:]) % 2] if "TRAP" in os.environ else "ran locally"
        """,
    )
    (arm,) = box.json("run", "--scheduler", address, "--concurrency", "4")["view"]["arms"]
    assert sorted(str(worker.poll()) for worker in workers) == ["-9", "None"]
    correct = arm["measures"]["correct"]
    assert (correct["hits"], correct["n"], arm["gaps"]) == (155, 310, {})


def test_an_adapter_runs_as_it_does_locally(box, cluster):
    """It opens its files, its time starts when it leaves the queue, and it may crash or hang."""
    source = """
        import os, time
        def run(item, config):
            if item.id == "i0":
                os._exit(7)
            time.sleep(600 if item.id == "i1" else 0.5)
            with open("prompts/answer.txt") as file:
                return file.read()
    """
    box.write("prompts/answer.txt", "yes")
    python_arm(box, source, 14, 'files = ["prompts/*.txt"]')
    pace = ["--concurrency", 14, "--timeout", 2, "--retries", 0]
    (arm,) = box.json("run", "--scheduler", cluster[0], *pace)["view"]["arms"]
    assert arm["gaps"] == {"adapter_error": 1, "timeout": 1}
    assert arm["measures"]["correct"]["hits"] == 12
    # The last of twelve such calls on two workers has waited longer than the time-out.
    assert max(row["call"]["seconds"] for row in rows(box).values()) <= 2


def test_data_that_a_cluster_was_not_sent_is_named(box, cluster):
    box.goal(1)
    box.answer("a", ["yes"])
    box.write("scorers/words/__init__.py", "")
    box.write("scorers/words/one.txt", "")
    box.write(
        "scorers/g.py",
        """
        import importlib.resources, words
        def score(item, output):
            files = importlib.resources.files(words).iterdir()
            return {"correct": any(file.name == "one.txt" for file in files)}
        """,
    )
    notes = box.json("rescore", "--scheduler", cluster[0])["notes"]
    assert codes(notes) == ["scorer-undeclared-files"]
    files = notes[0]["fix"].split()[1]
    box.edit("data/goals/g.toml", "[[axis]]", f"scorer_files = {files}\n[[axis]]")
    assert box.json("rescore", "--scheduler", cluster[0])["notes"] == []
    assert values_of(box.view()) == {"a": 1}


def test_a_scheduler_with_no_workers_is_said_to_have_none(box):
    python_arm(box)
    box.edit("data/goals/g.toml", "[[axis]]", "scorer_timeout = 2\n[[axis]]")
    box.answer("b", right(4, 4))
    empty = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**empty) as cluster:
        address = cluster.scheduler_address
        for words in (["run", "--timeout", 2], ["rescore"]):
            process = box.spawn(*words, "--scheduler", address, "--json")
            out, err = process.communicate()
            assert f"the Dask scheduler at {address} has no workers. Waiting up to 2 s" in err
            assert (process.returncode, json.loads(out)["error"]["code"]) == (2, "no-workers")
