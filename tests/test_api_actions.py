"""Running, re-scoring, recording and gating from Python, in a host that stays as it was."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import msgspec
import nbclient
import nbformat
import numpy
import pandas
import pytest
from arms import AXIS, COUNTING, calls, python_arm, rows
from sandbox import Sandbox, codes, right
from stories import LENIENT, two_arms

import evh

ASYNC = """
    import asyncio

    async def run(item, config):
        await asyncio.sleep(0)
        return "yes"
"""


def plain(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def answers(outputs):
    return [{"id": f"i{n}", "output": output} for n, output in enumerate(outputs)]


def test_a_run_pays_once_and_has_the_keys_of_the_command(box, capfd):
    python_arm(box)
    project = evh.open_project(box.root)
    assert plain(project.run(dry_run=True)) == box.json("run", "--dry-run")
    result = project.run("g", repeats=2, commit=True)
    assert (len(calls(box)), result.view.arm("a").measures["correct"].value) == (8, 1)
    assert result.commit == box.git("rev-parse", "HEAD")
    assert plain(project.run()) == box.json("run")
    assert (calls(box), capfd.readouterr()) == ([], ("", ""))


@pytest.mark.slow
def test_a_run_whose_scoring_fails_raises_and_keeps_its_outputs(box):
    python_arm(box)
    box.write("scorers/g.py", "def score(item, output):\n    return 1 / 0\n")
    project = evh.open_project(box.root)
    with pytest.raises(evh.EvhError, match="ZeroDivisionError"):
        project.run()
    box.write("scorers/g.py", LENIENT)
    assert len(project.rescore().written) == 1
    assert (len(calls(box)), project.view().arm("a").measures["correct"].value) == (4, 1)


@pytest.mark.slow
def test_a_run_that_its_budget_stops_warns(box):
    source = "import evh\n\ndef run(item, config):\n    return evh.Output('yes', cost_usd=1)\n"
    python_arm(box, source, items=10)
    with pytest.warns(UserWarning, match=r"\[budget\]") as warned:
        evh.open_project(box.root).run(budget=3, concurrency=1)
    assert warned[0].filename == __file__


@pytest.mark.sweep
@pytest.mark.parametrize(
    "given", [{"repeats": 0}, {"concurrency": 0}, {"budget": -1}, {"budget": float("nan")}]
)
def test_a_number_that_the_command_refuses_is_refused(box, given):
    python_arm(box)
    with pytest.raises(evh.EvhError, match=f"`{next(iter(given))}` is"):
        evh.open_project(box.root).run(**given)
    assert calls(box) == []


@pytest.mark.slow
def test_a_rescore_stores_its_reason_redacted(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    project, key = evh.open_project(box.root), "sk-" + "a1B2" * 12
    result = project.rescore("g", why=f"Any case, says {key}")
    stored = [(box.root / path).read_text() for path in result.written]
    assert len(stored) == 2
    assert all("Any case" in text and key not in text for text in stored)
    assert plain(project.rescore()) == box.json("rescore")


@pytest.mark.slow
def test_a_gate_is_true_only_for_a_pass(box):
    box.goal(100)
    project = evh.open_project(box.root)
    project.record("g", "a", answers(right(90, 100)))
    box.commit()
    assert project.gate(base="main")
    project.record("g", "a", answers(right(25, 100)), replace=True)
    fallen = project.gate("g", base="main")
    assert (bool(fallen), fallen.verdict) == (False, "regression")
    assert plain(fallen) == box.json("gate", "--goal", "g", "--base", "main", code=1)
    assert "Gate against main: regression" in str(fallen)
    undecided = project.gate(arm="a")
    assert (bool(undecided), undecided.verdict) == (False, "undecided")


@pytest.mark.sweep
@pytest.mark.parametrize("given", [{}, {"base": ""}])
def test_a_gate_needs_something_to_compare_with(box, given):
    two_arms(box).commit()
    with pytest.raises(evh.EvhError):
        evh.open_project(box.root).gate(**given)


@pytest.mark.slow
def test_a_commit_cannot_be_written_to(box):
    two_arms(box).commit()
    then = evh.open_project(box.root, at="HEAD")
    for call in (then.run, then.rescore, lambda: then.record("g", "c", answers(["yes"]))):
        with pytest.raises(evh.EvhError, match="without `at`"):
            call()


@pytest.mark.slow
def test_recorded_rows_are_stored_as_an_import_stores_them(box):
    box.goal(4)
    given = answers(["yes", "no", None, "yes"])
    result = evh.open_project(box.root).record("g", "a", iter(given))
    measure = result.goals[0].view.arm("a").measures["correct"]
    assert (measure.hits, measure.n, measure.unscored) == (2, 3, 1)
    imported = box.import_rows(given, "--goal", "g", "--arm", "b")
    assert plain(result).keys() == imported.keys()
    assert [row.get("output") for row in rows(box).values()] == ["yes", "no", None, "yes"]


@pytest.mark.slow
def test_recording_makes_the_goal_and_refuses_other_content_under_one_name(box):
    project = evh.open_project(box.root)
    given = [{"input": f"{n}+1", "expected": str(n + 1), "output": "2"} for n in range(4)]
    project.record("sums", "a", given, scorer="builtin:exact")
    assert project.view("sums").arm("a").measures["score"].value == 0.25
    assert project.record("sums", "a", given).goals[0].unchanged == ["a"]
    with pytest.raises(evh.EvhError, match="already"):
        project.record("sums", "a", [row | {"output": "3"} for row in given])


@pytest.mark.slow
def test_a_row_may_hold_usage_a_transcript_an_error_and_its_own_scores(box):
    chat = [{"role": "user", "content": "q"}, {"role": "assistant", "content": "yes"}]
    used = evh.Output("yes", input_tokens=3, output_tokens=4, cost_usd=0.5, messages=chat)
    given = [
        {"id": 1, "input": "a", "output": used, "scores": {"ok": evh.Score(True, why="it is")}},
        {"id": 2, "input": "b", "messages": chat, "scores": {"ok": numpy.float32(0.5)}},
        {"id": 3, "input": "c", "error": TimeoutError("too slow")},
        {"id": 4, "input": "d", "output": "no", "scores": {"ok": evh.Unscored("cannot tell")}},
    ]
    project = evh.open_project(box.root)
    project.record("g", "a", given)
    measures = project.view().arm("a").measures
    assert (measures["ok"].value, measures["ok"].unscored) == (0.75, 2)
    assert (measures["tokens"].value, measures["cost_usd"].value) == (7, 0.5)
    assert [row["output"] for row in project.rows()] == ["yes", "yes", None, "no"]
    for item, said in (("1", "it is"), ("3", "TimeoutError: too slow"), ("4", "cannot tell")):
        assert said in box.evh("show", "--item", item).out


@pytest.mark.slow
def test_a_data_frame_is_recorded_with_its_passes_and_its_missing_cells_as_gaps(box):
    frame = pandas.DataFrame(
        {
            "id": [1, 2, 1, 2],
            "input": ["a", "b", "a", "b"],
            "pass": [1, 1, 2, 2],
            "score": [1, numpy.nan, 0, numpy.nan],
            "topic": "sums",
        }
    )
    project = evh.open_project(box.root)
    with pytest.warns(UserWarning, match="not stored: topic"):
        result = project.record("g", "a", frame)
    arm = project.view().arm("a")
    assert (arm.passes, arm.measures["score"].value, arm.measures["score"].unscored) == (2, 0.5, 1)
    assert "keys-left-out" in codes(plain(result.notes))


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("arm", "given", "said"),
    [
        ("a", [], "has no rows"),
        ("a", ["yes"], "number 1 is a str"),
        ("a", {"i0": "yes"}, "not a dict"),
        ("a", [{"output": "yes"}], "which item"),
        ("a", [{"id": "i0", "answer": "yes"}], "their keys are id, answer"),
        ("a", [{"id": "i0", "output": object()}], "number 1 is not JSON"),
        ("a", [{"id": "i0", "score": "good"}], "number 1: score is 'good'"),
        ("a", [{"id": "i0", "scores": [1]}], "scores is not a dict"),
        ("a", [{"id": "i0", "output": "a"}, {"id": "i0", "output": "b"}], "number 2 has item"),
        ("a", [{"id": "i0", "output": "a"}, {"id": "other", "output": "b"}], "other"),
        ("a", [{"id": "i0", "output": "a", "pass": 1}, {"id": "i1", "output": "b"}], "pass is"),
        (" ", answers(["yes"]), "no name"),
    ],
)
def test_rows_that_cannot_be_read_store_nothing(box, arm, given, said):
    box.goal(2)
    with pytest.raises(evh.EvhError, match=said):
        evh.open_project(box.root).record("g", arm, given)
    assert box.files("data/runs/**/*") == {}


@pytest.mark.slow
def test_a_running_event_loop_and_threads_are_no_obstacle(box, tmp_path):
    other = Sandbox(tmp_path / "other")
    other.write("evh.toml", "")
    python_arm(box, ASYNC)
    python_arm(other, ASYNC.replace("yes", "no"))

    def value(sandbox):
        return evh.open_project(sandbox.root).run().view.arm("a").measures["correct"].value

    async def cell():
        with ThreadPoolExecutor() as pool:
            elsewhere = pool.submit(value, other)
            return value(box), elsewhere.result()

    assert asyncio.run(cell()) == (1, 0)


HOST = """
    import csv, gc, os, signal, sys, threading, time
    import psutil
    import evh

    def state():
        me = psutil.Process()
        return {
            "folder": os.getcwd(),
            "descriptors": me.num_fds(),
            "streams": [os.fstat(n)[:3] for n in (0, 1, 2)],
            "children": me.children(recursive=True),
            "threads": threading.enumerate(),
            "hooks": [*sys.meta_path, *sys.path_hooks, *sys.path],
            "modules": [
                name for name, each in sys.modules.items()
                if sys.argv[1] in (getattr(each, "__file__", None) or "")
            ],
            "cells": csv.field_size_limit(),
            "environment": dict(os.environ),
            "signals": [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)],
            "tuning": [gc.get_threshold(), gc.isenabled(), sys.getswitchinterval()],
        }

    def linger(thread, run=threading.Thread.run):  # As on a busy machine.
        run(thread)
        time.sleep(0.1)

    threading.Thread.run = linger
    before, project = state(), evh.open_project(sys.argv[1])
    for call in (
        lambda: project.run(commit=True),
        lambda: project.run(repeats=2, concurrency=2),
        lambda: project.preview(scorer="builtin:exact"),
        lambda: project.rescore(),
        lambda: project.record("g", "b", [{"id": "i0", "output": "no"}]),
        lambda: project.gate(base="HEAD"),
        lambda: evh.open_project(sys.argv[1], at="HEAD").rows(),
    ):
        call()
        assert state() == before, {k: (v, before[k]) for k, v in state().items() if v != before[k]}
"""


@pytest.mark.slow
def test_the_host_stays_as_it_was(box, tmp_path):
    meddling = "import os, sys\nos.chdir('/')\nsys.path.append('x')\nos.environ['A'] = 'b'\n"
    python_arm(box, meddling + dedent(ASYNC))
    (box.root / "data/datasets/g.jsonl").unlink()
    box.write("data/datasets/g.csv", f"id,input,expected\ni0,{'q' * 200_000},yes\ni1,r,yes\n")
    box.commit()
    box.git("gc", "-q")  # dulwich keeps a pack open.
    line = [sys.executable, "-Wd", "-c", dedent(HOST), box.root]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.slow
def test_a_notebook_draws_each_result_as_a_table_whose_text_stays_text(box):
    name = "<img src=x> $a$"
    box.write("adapters/a.py", COUNTING)
    box.goal(4, f'{AXIS}[arms.{json.dumps(name)}]\nadapter = "adapters/a.py"\n')
    cells = [
        "import evh; project = evh.open_project(); project.run(commit=True)",
        "project.view()",
        "project.record('g', 'b', [{'id': f'i{n}', 'output': 'YES'} for n in range(4)])",
        "project.gate(base='HEAD')",
        f"open('scorers/g.py', 'w').write({dedent(LENIENT)!r}); project.preview()",
        "project.rescore()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, cwd=box.root, timeout=120)
    for cell in notebook.cells:
        (output,) = cell.outputs
        page, text = output.data["text/html"], output.data["text/plain"]
        assert ("<table>" in page, "<img" in page, name in text) == (True, False, True), cell.source
        assert "&lt;img src=x&gt;" in page
