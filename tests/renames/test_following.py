"""All that an arm or a goal has follows it to a new name, and no call is made."""

import labelling
import pytest
from arms import AXIS, calls, chat_arm
from model_server import Reply, fails, says
from renaming import delete_was, measured, rename_goal, rename_records, set_arms
from sandbox import arms_of, codes, right, values_of


@pytest.fixture(params=[("arm and goal", 1), ("arm and goal", 2), ("arm", 2), ("goal", 1)], ids=str)
def what(box, request):
    """What is renamed, in a project of either format."""
    what, format = request.param
    box.write("evh.toml", f'store = "data"\nformat = {format}\n')
    return what


def rename(box, what):
    """Returns the names that the goal g and its arm a have afterwards."""
    goal, arm = "h" if "goal" in what else "g", "x" if "arm" in what else "a"
    if "arm" in what:
        box.edit("data/goals/g.toml", "[arms.a]", '[arms.x]\nwas = "a"')
    if "goal" in what:
        rename_goal(box, "g", "h")
    return goal, arm


@pytest.mark.sweep
def test_runs_rounds_baseline_and_labels_follow(box, what):
    measured(box, a=9, b=2, c=1)
    box.evh("run", "--repeats", 2, "--arm", "a")
    box.evh("retire", "--arm", "c", "--why", "Weak")
    box.evh("round-open", "--adopt")
    box.evh("round-close", "--conclusion", "Done")
    box.evh("promote", "--arm", "a")
    labelling.label(box, "a", {"i0": True, "i9": True})
    base, labels, stored, before = box.commit(), labelling.stored(box), box.files(), box.view()
    calls(box)
    goal, arm = rename(box, what)

    def check():
        view = box.view(goal=goal)
        assert values_of(view) == {arm: 0.9, "b": 0.2}
        assert arms_of(view)[arm] == arms_of(before)["a"] | {"arm": arm}
        assert codes(view["notes"]) == codes(before["notes"])
        (closed,) = box.json("rounds")["rounds"]
        assert values_of(closed["evidence"]) == values_of(view)
        assert closed["concluded"]["decision"]["leader"] == arm
        assert labelling.stored(box, goal) == labels
        assert box.json("gate", "--arm", arm)["verdict"] == "pass"
        assert box.json("gate", "--base", base)["verdict"] == "pass"
        box.evh("validate", "--base", base, "--recompute")

    check()
    assert rename_records(box) == []
    reply = box.json("run", "--commit")
    assert reply["written"] == rename_records(box) != []
    assert "renamed" in codes(reply["notes"])
    assert box.git("status", "--porcelain") == ""
    assert box.json("run")["written"] == []
    delete_was(box)
    check()
    assert box.json("run")["written"] == calls(box) == []
    records = {p: data for p, data in stored.items() if p.startswith(("data/runs", "data/rounds"))}
    assert records.items() <= box.files().items()
    assert values_of(box.view("--at", base)) == {"a": 0.9, "b": 0.2}


@pytest.mark.sweep
def test_later_work_builds_on_what_was_stored_under_the_old_name(box, what):
    measured(box, a=9, b=2)
    box.evh("round-open", "--adopt")
    goal, arm = rename(box, what)
    box.write_rows(
        "data/datasets/g.jsonl",
        ({"id": f"i{n}", "input": f"q{n}", "expected": "yes"} for n in range(12)),
    )
    box.evh("run", "--arm", arm)
    assert sorted(calls(box)) == ["i10", "i11"]
    delete_was(box)
    box.evh("run", "--arm", "b")
    box.edit("scorers/g.py", "==", "!=")
    box.evh("rescore")
    box.evh("round-close", "--conclusion", "Done")
    assert values_of(box.view(goal=goal)) == pytest.approx({arm: 3 / 12, "b": 10 / 12})
    box.evh("validate", "--strict", "--recompute", "--base", "HEAD")
    for command in ("rounds", "runs", "log", "scorers"):
        box.evh(command)
    box.evh("report", "--out", "pages")


@pytest.mark.sweep
def test_unfinished_outputs_follow(box, server, what):
    box.goal(4, f'{AXIS}[arms.a]\nurl = "{server.url}"')
    server.answer = lambda request: Reply("yes") if len(server.requests) <= 3 else fails(401)
    box.evh("run", "--concurrency", 1, code=2)
    server.answer, paid = lambda request: Reply("yes"), len(server.requests)
    goal, arm = rename(box, what)
    box.evh("run")
    assert len(server.requests) == paid + 1
    assert values_of(box.view(goal=goal)) == {arm: 1}
    assert [file for file in (box.root / ".git/evh").rglob("*") if file.is_file()] == []


def test_a_judges_replies_follow(box, server):
    server.answer = lambda request: says("1")
    chat_arm(box, server, more=f'[judge]\nmodel = "j"\nbase_url = "{server.url}"\n')
    scorer = "def score(item, output, judge):\n    return {'correct': judge(item.id) == '1'}\n"
    box.write("scorers/g.py", scorer)
    box.evh("run")
    paid = len(server.requests)
    goal, arm = rename(box, "arm and goal")
    box.edit("scorers/g.py", "==", "!=")
    box.evh("judge")
    assert (len(server.requests), values_of(box.view(goal=goal))) == (paid, {arm: 0})


@pytest.mark.slow
def test_a_grid_and_an_imported_arm_are_renamed(box):
    measured(box, a=9)
    box.edit("data/goals/g.toml", "config = { right = 9 }", "grid = { right = [3, 4] }")
    box.evh("run")
    box.evh("retire", "--arm", "a", "--why", "Now a grid")
    box.answer("old", right(7, 10))
    calls(box)
    box.edit("data/goals/g.toml", "[arms.a]", '[arms.new]\nwas = "old"\n[arms.x]\nwas = "a"')
    box.edit("data/goals/g.toml", "[3, 4]", "[3, 4, 5]")
    box.evh("run")
    assert len(calls(box)) == 10
    assert values_of(box.view()) == {"new": 0.7} | {f"x/right={n}": n / 10 for n in (3, 4, 5)}


def test_changed_settings_are_stale_under_the_new_name_too(box):
    set_arms(measured(box, a=9), x=(5, "a"))
    assert arms_of(box.view())["x"]["stale"] != []


@pytest.mark.slow
def test_a_suite_follows_its_renamed_part(box):
    measured(box, a=9, b=2)
    box.goal(10, name="k")
    box.answer("a", right(5, 10), goal="k")
    box.answer("b", right(4, 10), goal="k")
    box.write("data/goals/all.toml", '[[part]]\ngoal = "g"\n[[part]]\ngoal = "k"\n')
    box.commit()
    before = values_of(box.view(goal="all"))
    assert before == pytest.approx({"a": 0.7, "b": 0.3})
    rename_goal(box, "g", "h")
    for part in ("g", "h"):
        box.edit("data/goals/all.toml", '"g"', f'"{part}"')
        assert values_of(box.view(goal="all")) == before
        assert box.json("gate", "--base", "HEAD")["verdict"] == "pass"
        box.evh("diff", "HEAD")
    box.evh("run", "--goal", "all")
    delete_was(box)
    assert (values_of(box.view(goal="all")), calls(box)) == (before, [])


def test_forgetting_reaches_what_lies_under_old_names(box):
    measured(box, a=9)
    box.edit("data/datasets/g.jsonl", '"q3"', '"a private question"')
    box.evh("run")
    rename(box, "arm and goal")
    box.evh("run")
    box.evh("forget", "--item", "i3")
    assert [path for path, data in box.files().items() if b"private question" in data] == []
    box.evh("validate")
