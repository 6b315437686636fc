"""A worker is as a new process would be, however it was started."""

import os
import subprocess
import sys

import psutil
import pytest
from arms import python_arm, rows
from sandbox import right, values_of

from evh.usercode import launch, worker

SURROUNDINGS = """
    import os, sys
    def run(item, config):
        print("said", os.environ.get("WORD"))
        return [os.environ.get("WORD"), os.getcwd(), sys.argv[1:], sys.stdin.read()]
"""


def test_each_worker_gets_the_environment_folder_and_stderr_of_the_moment(
    box, route, monkeypatch, capfd
):
    python_arm(box, SURROUNDINGS, 1)
    for word in ("one", "two", None):
        monkeypatch.setenv("WORD", word) if word else monkeypatch.delenv("WORD")
        box.evh("run", "--again")
        assert rows(box)["i0"]["output"][0::2] == [word, []]
        assert rows(box)["i0"]["output"][1::2] == [str(box.root), ""]
        assert capfd.readouterr() == ("", f"said {word}\n")


def test_a_scorer_hashes_with_seed_0_and_draws_its_own_random_numbers(box, route, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    plain = subprocess.check_output(
        [sys.executable, "-c", "print(hash('x') % 1000)"], env={"PYTHONHASHSEED": "0"}
    )
    scorer = "import random\ndef score(item, output):\n    return {'correct': hash('x') % 1000"
    box.goal(1, scorer=scorer + ", 'draw': random.random()}")
    box.answer("a", ["yes"])
    assert values_of(box.view()) == {"a": int(plain)}
    assert box.json("rescore")["written"]


def test_a_variable_that_python_reads_as_it_starts_is_obeyed(box, route, monkeypatch):
    box.goal(1, scorer="import sys\ndef score(i, o):\n    return {'correct': sys.flags.utf8_mode}")
    monkeypatch.setenv("PYTHONUTF8", "0")
    box.answer("a", ["yes"])
    assert values_of(box.view()) == {"a": 0}
    monkeypatch.setenv("PYTHONUTF8", "1")
    box.evh("rescore")
    assert values_of(box.view()) == {"a": 1}


def test_no_worker_starts_with_nothing_to_do(box, monkeypatch):
    python_arm(box)
    box.evh("run")
    monkeypatch.setattr(worker, "launch", lambda *_: pytest.fail("a worker was started"))
    assert box.json("run")["written"] == []


@pytest.mark.skipif(not launch.CAN_FORK, reason="workers are not forked on this system")
def test_one_server_serves_every_command_and_is_replaced_if_it_dies(box):
    scorer = """
        import pathlib
        def score(item, output):
            parent = lambda pid: pathlib.Path(f"/proc/{pid}/stat").read_text().split()[3]
            pathlib.Path("server").write_text(parent(parent("self")))
            return {"correct": True}
    """
    box.goal(1, scorer=scorer)

    def server():
        box.evh("rescore")
        return int((box.root / "server").read_text())

    box.answer("a", right(1, 1))
    first = server()
    assert server() == first
    assert psutil.Process(first).ppid() == os.getpid()
    # Libraries that start threads or read the environment as they load must load after the fork.
    assert psutil.Process(first).num_threads() == 1
    assert not [each for each in psutil.Process(first).memory_maps() if "numpy" in each.path]
    os.kill(first, 9)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert server() != first
