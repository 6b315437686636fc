"""Whatever a scorer does, it is reported with the item, and `--json` stays JSON."""

import json
import os
import signal
import time

import pytest
from sandbox import right, values_of

FAULTS = {
    "hangs": ("while True: pass", "no answer within 0.4 s"),
    "exits": ("sys.exit(3)", "SystemExit: 3"),
    "dies": ("os._exit(7)", "exited with status 7"),
    "is killed": ("os.kill(os.getpid(), 9)", "killed by signal 9"),
    "crashes": ("import ctypes; ctypes.string_at(0)", "killed by signal 11"),
    "interrupts": ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    "recurses": ("score(item, output)", "RecursionError"),
    "asks": ("input()", "EOFError"),
}


def misbehave(box, fault):
    box.goal(items=40, settings='scorer_timeout = 0.4\n[[axis]]\nmeasure = "correct"\n')
    box.answer("a", right(20, 40))
    box.write(
        "scorers/g.py",
        f"""
        import os, sys
        def score(item, output):
            if item.id in ("i7", "i30"):
                {fault}
            return {{"correct": output == item.expected}}
        """,
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_it_is_pinned_on_the_item(box, name):
    fault, said = FAULTS[name]
    misbehave(box, fault)
    before = box.files("data/r*/**/*")
    message = box.error("rescore")["message"]
    assert "on item i7 of a" in message
    assert said in message
    assert box.files("data/r*/**/*") == before

    box.evh("rescore", "--keep-going")
    (arm,) = box.view()["arms"]
    assert (arm["measures"]["correct"]["hits"], arm["gaps"]) == (19, {"evaluation_error": 2})


@pytest.mark.sweep
@pytest.mark.parametrize(
    "fault", ["while True: pass", "import os; os._exit(1)", "import nothing_such"]
)
def test_a_scorer_that_does_not_load_stops_even_keep_going(box, fault):
    misbehave(box, "pass")
    box.write("scorers/g.py", fault)
    assert "could not be loaded" in box.error("rescore", "--keep-going")["message"]


@pytest.mark.slow
def test_what_it_prints_goes_to_standard_error(box):
    misbehave(box, "print('by print'); os.write(1, b'by descriptor'); os.system('echo by child')")
    out, err = box.spawn("rescore", "--json").communicate()
    assert len(json.loads(out)["written"]) == 1
    assert [err.count(f"by {way}") for way in ("print", "descriptor", "child")] == [2, 2, 2]
    assert values_of(box.view()) == {"a": 0.5}


@pytest.mark.slow
def test_ctrl_c_gives_130_and_leaves_no_process_behind(box):
    misbehave(
        box,
        "open('pid.tmp', 'w').write(str(os.getpid())); os.rename('pid.tmp', 'pid'); signal.pause()",
    )
    box.edit("scorers/g.py", "import os, sys", "import os, signal")
    box.edit("data/goals/g.toml", "0.4", "300")
    process = box.spawn("rescore", "--jobs", "1")
    while not (box.root / "pid").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int((box.root / "pid").read_text()), 0)


@pytest.mark.slow
def test_scores_are_the_same_bytes_however_many_processes_share_the_work(box):
    box.goal(items=200)
    box.answer("a", right(120, 200))
    box.write(
        "scorers/g.py",
        """
        import os, time
        def score(item, output):
            time.sleep(0.004)
            open(f"pid-{os.getpid()}", "w").close()
            return {"correct": hash(item.id) % 7 / 7}
        """,
    )
    box.evh("rescore", "--jobs", "3")
    assert len(box.files("pid-*")) > 1
    assert box.json("rescore", "--jobs", "1")["written"] == []
