"""Adapters and function judges run apart from evh's process, and from one another."""

import os
import sys
from types import SimpleNamespace

import pytest
from arms import AXIS, python_arm, rows
from sandbox import values_of

CRASHES = {
    "os._exit(7)": "its process exited with status 7",
    "import ctypes; ctypes.string_at(0)": "its process was killed by signal 11",
}


def host_state():
    descriptors = [os.fstat(descriptor)[:2] for descriptor in (0, 1, 2)]
    return descriptors, [*sys.path], [*sys.meta_path], {**os.environ}, sys.dont_write_bytecode


def test_the_host_is_untouched_and_its_helper_does_not_stand_in(box, route, monkeypatch):
    hosts = SimpleNamespace(SAYS="the host's")
    monkeypatch.setitem(sys.modules, "helper", hosts)
    box.write("helper.py", "SAYS = 'yes'")
    source = """
        import os, sys, helper
        os.environ["LEAKED"] = "1"
        sys.path.append("leaked")
        def run(item, config):
            return helper.SAYS
    """
    python_arm(box, source)
    before = host_state()
    assert values_of(box.json("run")["view"]) == {"a": 1}
    assert host_state() == before
    assert sys.modules["helper"] is hosts
    assert not [name for name in sys.modules if name.startswith("_evh_project")]


def test_helpers_of_one_name_do_not_mix_nor_does_what_an_adapter_patches(box):
    for arm, says in (("a", "yes"), ("b", "no")):
        box.write(f"{arm}/helper.py", f"import string\nvars(string).setdefault('says', {says!r})")
        box.write(f"{arm}/arm.py", "import helper, string\nrun = lambda item, config: string.says")
    box.goal(2, AXIS + '[arms.a]\nadapter = "a/arm.py"\n[arms.b]\nadapter = "b/arm.py"')
    assert values_of(box.json("run")["view"]) == {"a": 1, "b": 0}


def test_a_grids_arms_share_a_process_but_not_a_modules_state(box):
    source = """
        import os, threading
        CALLS = []
        def run(item, config):
            CALLS.append(item.id)
            return [os.getpid(), threading.get_ident(), len(CALLS)]
    """
    python_arm(box, source, 2, "grid = {n = [1, 2]}")
    box.evh("run")
    outputs = [row["output"] for n in (1, 2) for row in rows(box, arm=f"a/n={n}").values()]
    assert [calls for _, _, calls in outputs] == [1, 2, 1, 2]
    assert len({(pid, thread) for pid, thread, _ in outputs}) == 1


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("library", "keyword", "wait"), [("asyncio", "async def", "await "), ("threading", "def", "")]
)
def test_a_hundred_calls_run_at_once_in_one_process(box, library, keyword, wait):
    source = f"""
        import {library}
        ALL = {library}.Barrier(100)
        {keyword} run(item, config):
            {wait}ALL.wait()
            return "yes"
    """
    python_arm(box, source, 200)
    view = box.json("run", "--concurrency", 100, "--timeout", 30, "--retries", 0)["view"]
    assert (values_of(view), view["arms"][0]["gaps"]) == ({"a": 1}, {})


@pytest.mark.sweep
@pytest.mark.parametrize("crash", CRASHES)
def test_a_crash_fails_its_own_call_and_none_beside_it(box, route, crash):
    source = f"""
        import os, pathlib, threading
        ALL = threading.Barrier(1 if os.path.exists("crashed") else 4)
        def run(item, config):
            ALL.wait()
            if item.id == "i2":
                pathlib.Path("crashed").touch()
                {crash}
            if ALL.parties > 1:
                threading.Event().wait()
            return "yes"
    """
    python_arm(box, source, 8)
    box.evh("run", "--concurrency", 4, "--retries", 0)
    found = rows(box)
    assert found.pop("i2")["error"] == {"code": "adapter_error", "reason": CRASHES[crash]}
    assert [row.get("output") for row in found.values()] == ["yes"] * 7


def test_a_crash_while_loading_is_an_error_that_names_the_file(box):
    python_arm(box, "import os\nos._exit(3)")
    said = "adapters/a.py could not be loaded: its process exited with status 3"
    assert box.error("run")["message"] == said


@pytest.mark.slow
def test_an_async_call_that_exits_or_is_late_leaves_the_loop_running(box):
    source = """
        import asyncio, sys
        CALLS = []
        async def run(item, config):
            CALLS.append(item.id)
            if item.id == "i0":
                sys.exit(3)
            await asyncio.sleep(600 * (item.id == "i1"))
            return CALLS
    """
    python_arm(box, source, 3)
    box.evh("run", "--timeout", 0.5, "--retries", 0)
    found = rows(box)
    assert [found[item]["error"]["code"] for item in ("i0", "i1")] == ["adapter_error", "timeout"]
    assert found["i2"]["output"] == ["i0", "i1", "i2"]


def test_no_class_of_the_users_reaches_evh(box):
    source = """
        import decimal, enum, evh
        class Model(enum.StrEnum):
            SMALL = "small"
        class Count(int):
            pass
        class Mine(evh.Output):
            pass
        def run(item, config):
            return Mine(Model.SMALL, Model.SMALL, tokens=Count(7), cost_usd=decimal.Decimal("0.5"))
    """
    python_arm(box, source, 1)
    box.evh("run")
    row = rows(box)["i0"]
    assert (row["output"], row["call"]["tokens"], row["call"]["cost_usd"]) == ("small", 7, 0.5)


def test_an_adapter_finds_what_is_on_the_hosts_path(box, tmp_path, monkeypatch):
    (tmp_path / "from_a_notebook.py").write_text("SAYS = 'yes'")
    monkeypatch.syspath_prepend(tmp_path)
    python_arm(box, "from from_a_notebook import SAYS\nrun = lambda item, config: SAYS")
    assert values_of(box.json("run")["view"]) == {"a": 1}


def test_a_function_judge_that_crashes_fails_one_call(box):
    box.goal(3)
    box.answer("a", ["fine", "fatal", "fine too"])
    scorer = "def score(item, output, judge):\n    return float(judge(output))"
    box.write("j.py", "import os\njudge = lambda prompt: os._exit(7) if prompt == 'fatal' else '1'")
    box.goal(3, '[judge]\nfunction = "j.py"', scorer)
    box.evh("judge", code=None)
    (arm,) = box.view()["arms"]
    assert (arm["measures"]["score"]["n"], arm["gaps"]) == (2, {"judge_error": 1})


def test_an_exception_that_cannot_be_printed_costs_no_worker(box):
    source = """
        import os
        class Odd(Exception):
            def __str__(self):
                return self.missing
        def run(item, config):
            if item.id == "i1":
                raise Odd
            return os.getpid()
    """
    python_arm(box, source, 3)
    box.evh("run")
    first, second, third = rows(box).values()
    assert second["error"] == {"code": "adapter_error", "reason": "Odd"}
    assert first["output"] == third["output"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("is_terminal", "said"), [(True, "yes"), (False, None)])
def test_an_adapter_reads_evhs_terminal_but_not_its_pipe(box, route, is_terminal, said):
    python_arm(box, "def run(item, config):\n    return input()", 1)
    keyboard, typed = os.openpty() if is_terminal else reversed(os.pipe())
    os.write(keyboard, b"yes\n")
    own = os.dup(0)
    os.dup2(typed, 0)
    try:
        box.evh("run")
    finally:
        os.dup2(own, 0)
        for descriptor in (keyboard, typed, own):
            os.close(descriptor)
    assert rows(box)["i0"].get("output") == said
