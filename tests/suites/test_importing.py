"""Logs of several tasks become a goal each, and a suite over them."""

import json
import shutil

import pytest
from pytest import approx
from sandbox import REPOSITORY, codes, values_of
from stories import use_format

TARGETS = REPOSITORY / "tests/fixtures/cases/lm-eval/targets"
TASKS = ["genchoice", "multi", "wino"]


@pytest.fixture
def box(box):
    use_format(box, 2)
    return box


def inspect_logs(folder, model="m", **scores_by_task):
    folder.mkdir(exist_ok=True)
    for task, scores in scores_by_task.items():
        samples = [
            {
                "id": number,
                "input": f"{task} {number}",
                "output": {"choices": [{"message": {"content": "out"}}]},
                "scores": {"s": {"value": value}},
            }
            for number, value in enumerate(scores, 1)
        ]
        log = {"version": 2, "status": "success", "eval": {"task": task, "model": model}}
        (folder / f"{model}-{task}.json").write_text(json.dumps(log | {"samples": samples}))
    return folder


def test_an_lm_eval_run_becomes_three_goals_and_a_suite(box):
    reply = box.json("import", TARGETS, "--commit")
    assert [each["goal"] for each in reply["goals"]] == reply["suite"]["parts"] == TASKS
    assert values_of(box.view(goal="suite")) == approx({"qouslm4j": (1 + 1 + 0.4) / 3})
    assert box.git("status", "--porcelain") == ""
    again = box.json("import", TARGETS)
    assert (again["written"], again["suite"]["created"]) == ([], [])


def test_a_folder_of_inspect_logs_does_too_and_a_second_model_joins_it(box, tmp_path):
    shown = box.evh("import", inspect_logs(tmp_path / "a", "a", x="CCCI", y="CI"), "--goal", "all")
    assert shown.out.count("leads on") == 1
    reply = box.json("import", inspect_logs(tmp_path / "b", "b", x="CIII", y="CC"), "--goal", "all")
    assert (reply["suite"]["parts"], reply["suite"]["created"]) == (["all-x", "all-y"], [])
    assert values_of(box.view(goal="all")) == {"a": 0.625, "b": 0.625}


def test_one_task_goes_into_its_part_of_a_named_suite(box, tmp_path):
    box.evh("import", inspect_logs(tmp_path / "a", "a", x="CI", y="CI"))
    box.evh("import", inspect_logs(tmp_path / "b", "b", x="CC"), "--goal", "suite")
    assert values_of(box.view(goal="x")) == {"b": 1, "a": 0.5}
    assert values_of(box.view(goal="suite")) == {"a": 0.5, "b": None}


def test_a_task_on_another_scale_is_left_out_with_what_to_write(box, tmp_path):
    reply = box.json("import", inspect_logs(tmp_path / "a", x="CI", y="CC", rated=[7, 9]))
    (note,) = [each for each in reply["notes"] if each["code"] == "not-in-suite"]
    assert (reply["suite"]["parts"], "scale = [1, 10]" in note["fix"]) == (["x", "y"], True)


def test_tasks_that_cannot_be_averaged_get_no_suite(box, tmp_path):
    reply = box.json("import", inspect_logs(tmp_path / "a", x="CI", rated=[7, 9]))
    assert "suite" not in reply and "no-suite" in codes(reply["notes"])
    assert box.json("goals")["errors"] == []


def test_a_goal_that_has_the_suites_name_is_left_alone(box, tmp_path):
    box.goal(name="suite")
    before = box.files("data/goals/suite.toml")
    assert box.json("import", shutil.copytree(TARGETS, tmp_path / "t"))["suite"]["goal"] != "suite"
    assert box.files("data/goals/suite.toml") == before


def test_a_format_1_project_gets_no_file_that_the_first_release_would_refuse(box):
    use_format(box, 1)
    reply = box.json("import", TARGETS)
    assert "no-suite" in codes(reply["notes"])
    assert [each["goal"] for each in box.json("goals")["goals"]] == TASKS
