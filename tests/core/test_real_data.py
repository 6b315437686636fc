"""The main job on public model outputs, against the figures that those must give."""

import json
import random

import pytest
from sandbox import SHARED_DATA, arms_of, codes, needs_shared_data, values_of
from swebench import LEADER, TABLE, repository, resolved

pytestmark = [needs_shared_data, pytest.mark.slow]

GSM8K_ARMS = ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"]
COMMAS_KEPT, COMMAS_REMOVED = [284, 513, 457, 737], [286, 515, 458, 742]
LAST_LINE = """
    def answer(text):
        return text.strip().splitlines()[-1].partition("A:")[2].strip()

    def score(item, output):
        return {"correct": answer(output) == answer(item.expected)}
"""
PUBLISHED = """
    def score(item, output):
        return output.rpartition("the answer is ")[2].strip().removesuffix(".") == item.expected
"""
LOOSE = r"""
    import re

    def score(item, output):
        return re.findall(r"\([A-Z]\)", output)[-1:] == [item.expected]
"""


def hits(view, arms):
    return [arms_of(view)[arm]["measures"][view["decides"]]["hits"] for arm in arms]


def test_gsm8k_from_the_faulty_scorer_to_the_fixed_one_and_back(box):
    table = SHARED_DATA / "gsm8k/example_model_solutions.jsonl"
    box.write("scorer.py", LAST_LINE)
    outputs = (word for arm in GSM8K_ARMS for word in ("--output", f"{arm}={arm}.solution"))
    fields = ("--input", "question", "--expected", "ground_truth", *outputs)
    box.evh("import", table, "--goal", "g", "--scorer", "scorer.py", *fields, "--commit")
    assert hits(box.view(), GSM8K_ARMS) == COMMAS_KEPT
    assert {arm["measures"]["correct"]["n"] for arm in box.view()["arms"]} == {1319}

    box.edit("scorer.py", "[2].strip()", '[2].strip().replace(",", "")')
    untouched = box.files()
    preview = box.json("score-preview")
    assert box.files() == untouched
    assert hits(preview["before"], GSM8K_ARMS) == COMMAS_KEPT
    assert hits(preview["after"], GSM8K_ARMS) == COMMAS_REMOVED
    assert [len(preview["changed"][arm]) for arm in GSM8K_ARMS] == [2, 2, 1, 5]

    assert len(box.json("rescore")["written"]) == 4
    assert box.view()["arms"] == [
        shown | {"record": stored["record"]}
        for shown, stored in zip(preview["after"]["arms"], box.view()["arms"], strict=True)
    ]
    rows = [json.loads(line) for line in table.read_text(encoding="utf-8").splitlines()]
    wrong = box.json("show", "6b_finetuning", "--wrong")["items"]
    assert {item["input"] for item in wrong} == {
        row["question"] for row in rows if not row["6b_finetuning"]["is_correct"]
    }
    test = box.json("compare", "6b_verification", "175b_finetuning")["measures"][0]["test"]
    assert (test["wins"], test["losses"], round(test["p"], 6)) == (209, 152, 0.003151)

    box.git("checkout", "scorer.py")
    assert len(box.json("rescore")["written"]) == 4
    assert hits(box.view(), GSM8K_ARMS) == COMMAS_KEPT


def test_on_snarks_the_extractor_picks_the_leader_and_neither_gap_is_significant(box):
    box.write("scorer.py", PUBLISHED)
    fields = ("--input", "question", "--expected", "target")
    outputs = ("--output", "direct=direct", "--output", "cot=cot")
    table = SHARED_DATA / "bbh/snarks.jsonl"
    box.evh("import", table, "--goal", "g", "--scorer", "scorer.py", *fields, *outputs)
    box.write("scorer.py", LOOSE)
    preview = box.json("score-preview")
    for side, counts, order, p in (
        ("before", [109, 106], ["direct", "cot"], 0.8072),
        ("after", [109, 120], ["cot", "direct"], 0.2416),
    ):
        view = preview[side]
        assert hits(view, ["direct", "cot"]) == counts
        assert [view["decision"]["leader"], *view["decision"]["contenders"]] == order
        assert round(view["arms"][1]["vs_leader"]["p"], 4) == p
    assert "Leader: direct -> cot" in box.evh("score-preview").out


def test_swebench_has_14_contenders_and_fits_80_columns(box, monkeypatch):
    box.json("import", TABLE, "--goal", "g", "--arm-field", "arm", "--score", "resolved")
    view = box.view()
    leader, *others = view["arms"]
    assert leader["arm"] == LEADER
    assert leader["measures"]["resolved"]["ci"] == pytest.approx([0.7543, 0.8253], abs=5e-5)
    assert (len(others), len(view["decision"]["contenders"])) == (133, 14)
    assert leader["rank"] == [1, 17]
    assert sum(arm["vs_leader"]["p"] >= 0.05 for arm in others) == 7

    piped = box.evh("goals").out.splitlines()
    assert [line.split()[0] for line in piped if "/500" in line] == list(arms_of(view))
    monkeypatch.setenv("COLUMNS", "80")
    narrow = box.evh("goals").out
    assert max(map(len, narrow.splitlines())) <= 80
    assert set(arms_of(view)) <= set(narrow.split())


def swebench(box, gaps=0.0):
    rng = random.Random(1)
    rows = (
        {"arm": arm, "id": item, "repo": repository(item), "resolved": value}
        for arm, column in resolved().items()
        for item, value in column.items()
        if rng.random() >= gaps
    )
    box.import_rows(
        rows, "--goal", "g", "--arm-field", "arm", "--score", "resolved", "--meta", "repo"
    )
    return box


def test_swebench_with_3_percent_gaps_keeps_a_best_arm_in_the_lead(box):
    view = swebench(box, gaps=0.03).view()
    assert view["decision"]["n"] < 20
    assert sum(resolved()[view["decision"]["leader"]].values()) == 396
    assert "gaps-could-decide" in codes(view["notes"])


def test_swebench_has_too_few_repositories_to_separate_any_arms(box):
    swebench(box).edit("data/goals/g.toml", "dataset =", 'cluster = "repo"\ndataset =')
    view = box.view()
    assert view["arms"][0]["measures"]["resolved"]["ci"] == pytest.approx([0.687, 0.868], abs=5e-4)
    assert {tuple(arm["rank"]) for arm in view["arms"]} == {(1, 134)}
    assert (len(view["decision"]["contenders"]), codes(view["notes"])) == (
        133,
        ["too-few-clusters"],
    )


def figures(box, aggregates):
    """The one arm's value of `reward` under each aggregate."""
    axes = (
        f'[[axis]]\nmeasure = "reward"\naggregate = "{aggregate}"\nname = "axis{n}"\n'
        for n, aggregate in enumerate(aggregates)
    )
    box.write("data/goals/g.toml", 'dataset = "g"\n' + "".join(axes))
    view = box.view()
    return [values_of(view, f"axis{n}")["a"] for n in range(len(aggregates))]


def test_taubench_gives_the_published_pass_rates(box):
    fields = ("--id", "task_id", "--repeat-field", "trial", "--score", "reward")
    box.evh(
        "import", SHARED_DATA / "taubench/gpt-4o-airline.json", "--goal", "g", "--arm", "a", *fields
    )
    for sign, expected in ("^", [0.420, 0.273, 0.220, 0.200]), ("@", [0.420, 0.567, 0.660, 0.720]):
        found = figures(box, [f"pass{sign}{k}" for k in (1, 2, 3, 4)])
        assert found == pytest.approx(expected, abs=5e-4)


def test_cruxeval_gives_the_stated_pass_at_5(box):
    stated = json.loads((SHARED_DATA / "cruxeval/codellama-7b-output.json").read_text())
    rows = (
        {"id": item, "sample": n, "reward": solved}
        for item, samples in stated["raw_scored_generations"].items()
        for n, solved in enumerate(samples)
    )
    box.import_rows(
        rows, "--goal", "g", "--arm", "a", "--repeat-field", "sample", "--score", "reward"
    )
    assert figures(box, ["pass@1", "pass@5"]) == pytest.approx([0.3421, 0.4029], abs=5e-5)
