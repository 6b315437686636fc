"""Python and command adapters, grids and the runner's pace."""

import json
import sys
import threading
import time

import pytest
from arms import AXIS, python_arm, record, rows
from sandbox import values_of

from evh.project.endpoints import Pace
from evh.providers.output import Output
from evh.running.runner import Runner


@pytest.mark.sweep
@pytest.mark.parametrize("keyword", ["def", "async def"])
def test_an_adapter_sees_id_and_input_and_never_the_labels(box, keyword):
    source = (
        f"{keyword} run(item, config):\n    return [item.id, item.input, hasattr(item, 'expected')]"
    )
    python_arm(box, source, 1)
    box.evh("run")
    assert rows(box)["i0"]["output"] == ["i0", "q0", False]


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("raise KeyError('x')", "adapter_error"),
        ("raise SystemExit(3)", "adapter_error"),
        ("return object()", "bad_output"),
        ("__import__('time').sleep(600)", "timeout"),
    ],
)
def test_an_adapter_that_fails_on_one_item_leaves_a_gap(box, body, code):
    source = (
        f"def run(item, config):\n    print('noise')\n    if item.id == 'i1':\n        {body}\n    "
        "return 'yes'"
    )
    python_arm(box, source)
    with box.spawn("run", "--json", "--timeout", 2, "--retries", 0) as process:
        reply = json.loads(process.communicate()[0])
    assert reply["view"]["arms"][0]["gaps"] == {code: 1}
    assert str(box.root) not in json.dumps(rows(box))


def test_an_adapter_that_will_not_load_is_shown_with_its_traceback(box):
    python_arm(box, "import absent_package")
    done = box.evh("run", code=2)
    assert 'File "adapters/a.py", line 1' in done.err


def test_an_adapter_reports_its_own_usage(box):
    python_arm(
        box,
        "import evh\ndef run(item, config):\n    return evh.Output('yes', tokens=7, cost_usd=0.5, "
        "seconds=9)",
        1,
    )
    box.evh("run")
    assert rows(box)["i0"]["call"] == {"seconds": 9, "tokens": 7, "cost_usd": 0.5}


def test_a_command_gets_json_and_no_shell(box):
    box.write(
        "tool.py",
        """
        import json, sys
        request = json.load(sys.stdin)
        if request["id"] == "i1":
            sys.exit("it broke")
        print("not JSON" if request["id"] == "i2" else json.dumps([request, sys.argv[1]]))
        """,
    )
    box.goal(3, f"{AXIS}[arms.a]\ncommand = {json.dumps([sys.executable, 'tool.py', '$(id); x'])}")
    (path,) = box.json("run")["written"]
    found = rows(box)
    assert found["i0"]["output"] == [{"id": "i0", "input": "q0", "config": {}}, "$(id); x"]
    assert found["i1"]["error"] == {"code": "adapter_error", "reason": "exit status 1: it broke"}
    assert (found["i2"]["error"]["code"], found["i2"]["output"]) == ("bad_reply", "not JSON\n")
    assert sys.executable not in json.dumps(record(box, path))
    box.edit("tool.py", "it broke", "it failed")
    assert box.view()["arms"][0]["stale"] == ["arm"]


def test_a_grid_makes_one_arm_for_each_combination(box):
    python_arm(box, more='grid = {says = ["yes", "no"], n = [1, 2]}')
    assert values_of(box.json("run", "--arm", "a")["view"]) == {
        "a/says=yes,n=1": 1,
        "a/says=yes,n=2": 1,
        "a/says=no,n=1": 0,
        "a/says=no,n=2": 0,
    }


def test_as_many_calls_run_at_once_as_asked_and_no_more():
    meeting, flying, most, kept = threading.Barrier(5, timeout=30), set(), [], []

    def call(key):
        flying.add(key)
        most.append(len(flying))
        meeting.wait()
        flying.remove(key)
        return Output(key)

    assert Runner(call, kept.append, Pace(concurrency=5)).run("", map(str, range(20)))
    assert max(most) == 5
    assert sorted(int(each.output.value) for each in kept) == list(range(20))


def test_a_rate_spaces_the_calls():
    began = time.monotonic()
    Runner(Output, lambda outcome: None, Pace(concurrency=9, rate=20)).run("", "abcde")
    assert time.monotonic() - began >= 4 / 20
