"""With `average_over`, every number of an axis is the weighted mean of its groups' means."""

import json

import pytest
from sandbox import SHARED_DATA, arms_of, codes, needs_shared_data, right, values_of
from stories import CORRECT

GOAL, DATASET = "data/goals/g.toml", "data/datasets/g.jsonl"
FUSSY = """
def score(item, output):
    if output == "?":
        raise ValueError("unreadable")
    return {"correct": output == item.expected}
"""


def rows(small=20, items=120):
    return [
        {"id": f"i{n}", "input": f"q{n}", "expected": "yes", "task": "ab"[n >= small]}
        for n in range(items)
    ]


def tasks(box, more="", top=""):
    """Task a has 20 items and b 100. `even` has 1 and 0.8; `bulk` has 0.2 and 1, and more right."""
    box.goal(120, f'{top}{CORRECT}average_over = "task"\n{more}', FUSSY)
    box.write_rows(DATASET, rows())
    box.answer("even", right(100, 120))
    box.answer("bulk", right(4, 20) + right(100, 100))
    return box


def test_every_reader_gives_the_weighted_number(box):
    view = tasks(box, "limit = 0.55\n").view()
    assert values_of(view) == pytest.approx({"even": 0.9, "bulk": 0.6})
    bulk = arms_of(view)["bulk"]
    assert (bulk["standing"], bulk["rank"]) == ("not-contender", [2, 2])
    assert bulk["vs_leader"]["difference"] == pytest.approx(-0.3)
    assert bulk["measures"]["correct"]["hits"] is None
    assert (
        box.json("compare", "bulk", "even")["measures"][0]["test"]["ci"] == bulk["vs_leader"]["ci"]
    )
    assert str(bulk["measures"]["correct"]) in str(box.json("log", "--arm", "bulk"))
    assert "correct over task" in box.evh("goals").out
    row = box.json("export", "--summary")["rows"][0]
    assert (row["aggregate"], row["value"]) == ("mean over task", 0.9)

    box.edit(GOAL, "limit", "weights = { a = 3 }\nlimit")
    view = box.view()
    assert values_of(view) == pytest.approx({"even": 0.95, "bulk": 0.4})
    assert arms_of(view)["bulk"]["ruled_out"] == ["correct is under its limit of 0.55"]


def test_a_slice_is_averaged_over_the_groups_that_it_has(box):
    slices = tasks(box).view("--by", "task")["slices"]
    found = [[arm["measures"]["correct"]["value"] for arm in each["arms"]] for each in slices]
    assert found == [[1, 0.2], [0.8, 1]]


def test_a_plan_allows_for_the_weight_of_a_small_group(box):
    weighted = tasks(box).json("compare", "bulk", "even", "--detect", 0.05)["detect"]["items"]
    per_item = 120 * (0.16 / 19 + 0.16 / 99) / 4
    assert weighted == pytest.approx(7.85 * per_item / 0.05**2, rel=0.05)


def test_gaps_are_bounded_and_counted_by_their_weight(box):
    tasks(box).answer("shy", ["?"] * 5 + right(115, 115), "--keep-going")
    shy = arms_of(box.view())["shy"]
    assert shy["measures"]["correct"]["bounds"] == [0.875, 1]
    assert shy["ruled_out"] == ["correct is scored on only 87.5% of its weight"]


def test_arms_with_gaps_are_ranked_group_by_group(box):
    """`shy` has the higher mean only because it skips what all get wrong."""
    tasks(box, top="min_coverage = 0.5\n").answer("bulk", right(4, 20) + right(80, 100))
    box.answer("shy", right(20, 20) + right(79, 80) + ["?"] * 20, "--keep-going")
    view = box.view()
    assert values_of(view)["shy"] > values_of(view)["even"]
    assert [arm["arm"] for arm in view["arms"]] == ["even", "shy", "bulk"]


def test_an_arm_with_an_empty_group_has_no_value_and_wins_nothing(box):
    tasks(box, top="min_coverage = 0\n").commit()
    box.answer("bulk", ["?"] * 20 + right(100, 100), "--keep-going")
    bulk = arms_of(box.view())["bulk"]
    assert bulk["ruled_out"] == ["correct has no score in task a"]
    assert codes(bulk["measures"]["correct"]["warnings"]) == ["gaps", "empty-group"]
    test = box.json("compare", "bulk", "even")["measures"][0]["test"]
    assert (test["difference"], test["p"]) == (None, 1)
    assert "bulk has no score in some task" in box.evh("compare", "bulk", "even").out
    box.evh("gate", "--base", "HEAD", code=2)


def test_pass_at_k_is_averaged_over_groups(box):
    box.goal(120, f'{CORRECT}average_over = "task"\naggregate = "pass@2"\n')
    box.write_rows(DATASET, rows())
    passes = [right(5, 20) + right(0, 100), right(10, 20) + right(100, 100)]
    table = [
        {"id": f"i{n}", "output": output, "pass": number}
        for number, outputs in enumerate(passes)
        for n, output in enumerate(outputs)
    ]
    box.import_rows(table, "--goal", "g", "--arm", "x", "--repeat-field", "pass")
    assert values_of(box.view()) == {"x": 0.75}


def test_clusters_widen_the_interval(box):
    before = arms_of(tasks(box).view())["bulk"]["vs_leader"]
    box.write_rows(DATASET, [row | {"page": n // 4} for n, row in enumerate(rows())])
    box.edit(GOAL, "[[axis]]", 'cluster = "page"\n[[axis]]')
    after = arms_of(box.view())["bulk"]["vs_leader"]
    assert after["difference"] == before["difference"]
    assert after["ci"][0] < before["ci"][0] - 0.1 and after["p"] > 0.05 > before["p"]


def test_a_diff_splits_the_weighted_change(box):
    tasks(box).commit()
    box.answer("even", right(10, 20) + right(80, 100))
    (goal,) = box.json("diff", "HEAD")["goals"]
    change = arms_of(goal)["even"]["measures"]["correct"]
    assert change["parts"] == pytest.approx({"scoring": 0, "outputs": -0.25, "items": 0})
    assert change["test"]["difference"] == pytest.approx(-0.25)


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        ('"task"', '"tsak"', "unknown-field", "did you mean 'task'?"),
        ('"task"', '"task"\nweights = { c = 2 }', "bad-group", "choose from a, b"),
        ('"task"', '"task"\nweights = { a = 0 }', "bad-value", "weights"),
        ('"task"', '"task"\nweights = { a = nan }', "bad-value", "weights"),
        ('"task"', '"task"\naggregate = "median"', "bad-value", "not median"),
        ('"task"', '"task"\ncorrected = true', "bad-value", "count alike"),
        ('average_over = "task"', "weights = { a = 2 }", "bad-value", "needs `average_over`"),
    ],
)
@pytest.mark.sweep
def test_what_has_no_meaning_is_refused(box, old, new, code, said):
    tasks(box).edit(GOAL, old, new)
    error = box.error("compare", "even", "bulk", "--goal", "g")
    assert error["code"] == code and said in str(error)


def test_an_item_without_a_group_is_refused(box):
    items = rows()
    del items[7]["task"]
    tasks(box).write_rows(DATASET, items)
    error = box.error("compare", "even", "bulk")
    assert error["code"] == "bad-group" and "i7" in error["message"]


def lighten(box):
    box.edit(GOAL, '"task"', '"task"\nweights = { a = 0.01 }')


def flatten(box):
    box.edit(GOAL, 'average_over = "task"', "")


def regroup(box):
    box.write_rows(DATASET, rows(small=60))


def remove(box):
    box.write_rows(DATASET, rows()[20:])


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("hide", "code"),
    [
        (lighten, "rules-changed"),
        (flatten, "rules-changed"),
        (regroup, "rules-changed"),
        (remove, None),
    ],
)
def test_a_fall_cannot_be_hidden_by_changing_the_groups(box, hide, code):
    tasks(box).commit()
    box.answer("even", right(15, 20) + right(80, 100))
    box.evh("gate", "--base", "HEAD", code=1)
    hide(box)
    box.evh("rescore", "--base", "HEAD")
    done = box.evh("gate", "--base", "HEAD", "--json", code=None)
    assert done.code != 0
    if code:
        (check,) = (check for check in done.json["checks"] if check["arm"] == "even")
        assert code in codes(check["refusals"])


@pytest.mark.parametrize("change", [lighten, regroup, remove])
@pytest.mark.sweep
def test_a_change_of_groups_alone_passes(box, change):
    tasks(box).commit()
    change(box)
    box.evh("rescore")
    box.evh("gate", "--base", "HEAD")


@needs_shared_data
@pytest.mark.slow
def test_big_bench_hard(box):
    items = [
        json.loads(line) | {"task": file.stem}
        for file in sorted((SHARED_DATA / "bbh").glob("*.jsonl"))
        for line in file.read_text().splitlines()
    ]
    scorer = """
    def score(item, output):
        answer = output.split("the answer is ")[-1].strip().removesuffix(".")
        return {"correct": answer == item.expected}
    """
    box.goal(1, f'{CORRECT}average_over = "task"\n', scorer)
    box.write_rows(
        DATASET,
        (
            {"id": f"i{n}", "input": n, "expected": item["target"], "task": item["task"]}
            for n, item in enumerate(items)
        ),
    )
    for arm in ("cot", "direct"):
        box.answer(arm, [item[arm] for item in items])
    test = box.json("compare", "cot", "direct")["measures"][0]["test"]
    assert [round(x, 3) for x in (test["difference"], *test["ci"], test["p"])] == [
        *(0.056, 0.018, 0.094, 0.005)
    ]
