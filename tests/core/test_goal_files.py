"""Settings, goal files and datasets, as people write them."""

import pytest
from sandbox import Sandbox, right, values_of
from stories import CORRECT, two_arms

from evh.project.project import Project

GOAL = 'dataset = "g"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f'{GOAL}scorrer = "s.py"', "unknown key `scorrer`; the nearest valid key is `scorer`"),
        (f"{GOAL}{CORRECT}limt = 1", "unknown key `axis.limt`; the nearest valid key is `limit`"),
        (f"{GOAL}{CORRECT}min_coverage = 1", "unknown key `axis.min_coverage`"),
        (f'{GOAL}{CORRECT}better = "low"', "axis[0].better"),
        (f"{GOAL}{CORRECT}limit = nan", "`limit` must be a finite number"),
        (f"{GOAL}{CORRECT}{CORRECT}", "two axes have the measure `correct`"),
        ((
f'{GOAL}axis = [{{measure = "a", decides = true}}, {{measure = "b", decides = true}}]'
), "only one can"),
        (f'{GOAL}{CORRECT}name = "x"\n{CORRECT}name = "x"', "two axes have the name `x`"),
        (f'{GOAL}{CORRECT}name = "cost_usd"', "is named after `cost_usd`"),
        (f'{GOAL}{CORRECT}name = "pass@5"', "axis[0].name"),
        (f'{GOAL}{CORRECT}aggregate = "average"', "must be one of mean, median, p95"),
        (f'{GOAL}{CORRECT}aggregate = "pass@k"', "as in 'pass@5'"),
        (f'{GOAL}{CORRECT}aggregate = "pass^0"', "from 1 to 9,999, as in 'pass^5'"),
        (f'{GOAL}cluster = ["a", "b"]', "at `cluster`"),
        (f'{GOAL}[gate]\nrule = "strict"', "gate.rule"),
        (f"{GOAL}min_coverage = 95", "<= 1.0, at `min_coverage`"),
        ("dataset = “g”", "not valid TOML"),
        (CORRECT, "`dataset`"),
    ],
)  # fmt: skip
def test_a_faulty_goal_file_is_named_with_its_fault(box, text, said):
    box.write("data/goals/g.toml", text)
    message = box.error("goals")["message"]
    assert message.startswith("data/goals/g.toml") and said in message


def test_the_root_is_the_nearest_folder_with_settings(box):
    two_arms(box).write("inner/pyproject.toml", '[project]\nname = "uses-evh"\n')
    inner = Sandbox(box.root / "inner")
    assert values_of(inner.view()) == {"a": 0.6, "b": 0.4}
    inner.write("pyproject.toml", '[tool.evh]\nstore = "evals"\n')
    assert inner.json("goals")["goals"] == []
    assert Sandbox(box.root.parent / "outside").error("goals")["fix"] == "evh init"


@pytest.mark.parametrize("store", ["..", "../elsewhere", "/var/data", "."])
def test_the_store_lies_inside_the_project(box, store):
    box.write("evh.toml", f'store = "{store}"\n')
    assert "store" in box.error("goals")["message"]
    box.write("evh.toml", "")


def items_of(box, table, fields=""):
    box.write("data/datasets/g.csv", table)
    box.write("data/goals/g.toml", GOAL + fields)
    project = Project.open(box.root)
    return list(project.dataset(project.goal("g")))


def test_columns_with_no_other_use_go_to_meta(box):
    (item,) = items_of(box, "id,input,expected,topic\n007,q,yes,tax\n")
    assert (item.id, item.input, item.expected, item.meta) == ("007", "q", "yes", {"topic": "tax"})


def test_fields_give_the_datasets_own_names(box):
    fields = '[fields]\ninput = ["q", "doc"]\nexpected = "gold"\nmeta = []\n'
    first, second = items_of(box, "q,doc,gold,notes\na,b,yes,x\na,b,no,y\n", fields)
    assert (first.input, first.expected, first.meta) == ({"q": "a", "doc": "b"}, "yes", {})
    assert (len(first.id), second.id) == (16, f"{first.id}-2")


def test_a_repeated_id_is_refused_with_both_lines(box):
    two_arms(box).edit("data/datasets/g.jsonl", '"i7"', '"i2"')
    assert "line 8 has the id 'i2' again, after line 3" in box.error("rescore")["message"]
    assert values_of(box.view()) == {"a": 0.6, "b": 0.4}


def test_with_no_axis_a_bare_score_decides(box):
    box.goal(settings="\n", scorer="def score(item, output):\n    return output == 'yes'\n")
    box.answer("a", right(6, 10))
    assert (box.view()["decides"], values_of(box.view())) == ("score", {"a": 0.6})
