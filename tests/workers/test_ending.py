"""However a call or evh itself ends, no process of the user's code is left."""

import json
import signal
import subprocess
import sys

import pytest
from arms import AXIS, python_arm, rows
from sandbox import values_of

HANGS = "from family import start_and_hang\n"
SPAWNING_HOST = (
    "from evh.usercode import launch; launch.CAN_FORK = False\n"
    "from evh.cli.main import main; main()"
)


def command_arm(box, source, items=1):
    box.write("tool.py", source)
    box.goal(items, f"{AXIS}[arms.a]\ncommand = {json.dumps([sys.executable, 'tool.py'])}")


def hanging(box, kind, timeout):
    """The words of a command whose code of this kind starts processes, and hangs."""
    if kind == "scorer":
        box.goal(1, f"scorer_timeout = {timeout}\n{AXIS}")
        box.answer("a", ["yes"])
        box.write("scorers/g.py", HANGS + "def score(item, output):\n    start_and_hang()")
        return ["rescore"]
    if kind == "command":
        command_arm(box, HANGS + "start_and_hang()")
    elif kind == "adapter":
        python_arm(box, HANGS + "def run(item, config):\n    start_and_hang()", 1)
    else:
        waits = "await asyncio.to_thread(start_and_hang)"
        python_arm(box, f"import asyncio\n{HANGS}async def run(item, config):\n    {waits}", 1)
    return ["run", "--timeout", timeout, "--retries", 0]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["scorer", "adapter", "async adapter", "command"])
def test_a_time_out_ends_the_whole_tree(box, family, route, kind):
    done = box.evh(*hanging(box, kind, 2), code=None)
    said = done.err if kind == "scorer" else rows(box)["i0"]["error"]["reason"]
    assert "no answer within 2 s" in " ".join(said.split())
    assert family.survivors() == []


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("kind", ["scorer", "adapter", "command"])
def test_a_signal_to_evh_ends_the_whole_tree(box, family, route, kind, sent):
    start = ["-m", "evh"] if route == "fork" else ["-c", SPAWNING_HOST]
    line = [sys.executable, *start, *map(str, hanging(box, kind, 300))]
    host = subprocess.Popen(line, cwd=box.root, stderr=subprocess.PIPE, text=True)
    family.await_start(host)
    host.send_signal(sent)
    host.wait()
    assert family.survivors() == []
    assert "Traceback" not in host.communicate()[1]


@pytest.mark.slow
def test_a_worker_that_holds_the_interpreters_lock_ends_with_evh(box, family, route):
    source = """
        import os
        def run(item, config):
            with open("pids.tmp", "w") as file:
                print(os.getpid(), file=file)
            os.rename("pids.tmp", "pids")
            sum(range(10**14))
    """
    python_arm(box, source, 1)
    start = ["-m", "evh"] if route == "fork" else ["-c", SPAWNING_HOST]
    host = subprocess.Popen([sys.executable, *start, "run"], cwd=box.root)
    family.await_start(host)
    host.kill()
    host.wait()
    assert family.survivors() == []


def test_a_hung_call_is_stopped_before_the_next_and_a_new_workers_load_is_not_timed(box):
    source = """
        import os, pathlib, time
        HUNG = pathlib.Path("hung")
        time.sleep(0.8 * HUNG.exists())
        def run(item, config):
            if item.id == "i0":
                HUNG.write_text(str(os.getpid()))
                sum(range(10**14))  # It holds the interpreter's lock.
            try:
                os.kill(int(HUNG.read_text()), 0)
            except ProcessLookupError:
                return "yes"
    """
    python_arm(box, source, 2)
    box.evh("run", "--timeout", 0.5, "--retries", 0)
    found = rows(box)
    assert (found["i0"]["error"]["code"], found["i1"]["output"]) == ("timeout", "yes")


def test_an_adapters_exit_handlers_run_and_its_open_files_are_flushed(box, route):
    source = """
        import atexit
        LOG = open("log", "w")
        atexit.register(LOG.write, "goodbye")
        def run(item, config):
            LOG.write(item.id)
            return "yes"
    """
    python_arm(box, source, 2)
    box.evh("run")
    assert (box.root / "log").read_text() == "i0i1goodbye"


@pytest.mark.slow
def test_only_the_end_of_a_commands_standard_error_is_kept(box):
    noise = "for _ in range(300):\n    sys.stderr.write('x' * 10**6)"
    command_arm(box, f"import sys\n{noise}\nsys.exit(' it broke')")
    box.evh("run", code=None)
    assert rows(box)["i0"]["error"]["reason"] == "exit status 1: ... it broke"


def test_a_command_that_never_stops_answering_is_ended(box):
    command_arm(box, "while True:\n    print('x' * 10**6)")
    box.evh("run", code=None)
    assert "the answer is over" in rows(box)["i0"]["error"]["reason"]


def test_a_command_need_not_read_a_long_request(box):
    command_arm(box, "print('\"yes\"')")
    item = {"id": "i0", "input": "x" * 10**6, "expected": "yes"}
    box.write_rows("data/datasets/g.jsonl", [item])
    assert values_of(box.json("run")["view"]) == {"a": 1}


@pytest.mark.slow
def test_an_answer_on_its_way_at_ctrl_c_is_kept_and_no_other_call_starts(box):
    source = """
        import os, signal, time
        def run(item, config):
            print(item.id, file=open("called", "a"))
            if item.id == "i2":
                os.kill(int(open("host").read()), signal.SIGINT)
                time.sleep(0.5)
            return "yes"
    """
    python_arm(box, source, 5)
    host = box.spawn("run")
    box.write("host", str(host.pid))
    host.communicate()
    assert host.returncode == 130
    assert (box.root / "called").read_text().split() == ["i0", "i1", "i2"]
    box.evh("run")
    assert (box.root / "called").read_text().split() == ["i0", "i1", "i2", "i3", "i4"]


@pytest.mark.slow
def test_a_scorer_that_waits_for_a_hung_child_gives_no_score(box, route):
    box.goal(1, f"scorer_timeout = 1\n{AXIS}")
    box.answer("a", ["yes"])
    scorer = """
        import subprocess
        def score(item, output):
            tests = subprocess.run("for n in $(seq 100); do sleep 600 & done; wait", shell=True)
            return {"correct": tests.returncode == 0}
    """
    box.write("scorers/g.py", scorer)
    assert "no answer within 1 s" in box.error("rescore")["message"]
