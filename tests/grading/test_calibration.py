import random

import pytest
from sandbox import SHARED_DATA, codes, needs_shared_data
from sklearn.metrics import cohen_kappa_score, recall_score

from evh.stats.agreement import agreement

LLMBAR = SHARED_DATA / "llmbar"


@pytest.mark.sweep
@needs_shared_data
@pytest.mark.parametrize(
    ("judge", "agreed", "kappa"),
    [("GPT-4/Vanilla", 95, 0.898), ("ChatGPT/Vanilla", 80, 0.603), ("Falcon/CoT", 49, 0.103)],
)
@pytest.mark.parametrize(
    ("verdict", "flags"), [("int(output)", []), ("int(output) == 1", ["--positive", 1])]
)
def test_llmbar(box, judge, agreed, kappa, verdict, flags):
    reply = llmbar(box, judge, verdict, flags)
    assert (reply["agreed"], reply["n"], round(reply["kappa"], 3)) == (agreed, 100, kappa)
    assert len(reply["disagreements"]) == 100 - agreed


@needs_shared_data
def test_a_judge_that_gives_no_verdict_is_counted(box):
    reply = llmbar(box, "PaLM2/Vanilla", "int(output)", [])
    assert (reply["n"], reply["no_verdict"], reply["no_verdict_share"]) == (98, 2, 0.02)


def llmbar(box, judge, verdict, flags):
    box.write("s.py", f"def score(item, output):\n    return {verdict} if output else None")
    where = ("--where", f"judge={judge}", "--where", "swapped=false")
    box.evh(
        "import",
        LLMBAR / "natural_judgments.jsonl",
        "--goal",
        "g",
        "--arm",
        "j",
        "--input",
        "id",
        "--output",
        "winner",
        "--scorer",
        "s.py",
        *where,
    )
    return box.json(
        "calibrate", "--measure", "score", "--labels", LLMBAR / "natural_items.jsonl", *flags
    )


def test_the_figures_agree_with_scikit_learn():
    chance = random.Random(1)
    for classes in ["yn"] * 20 + ["ynm"] * 20:
        verdicts, labels = ([*classes, *chance.choices(classes, k=30)] for _ in range(2))
        found = agreement(list(zip(verdicts, labels, strict=True)), "y")
        said, meant = ([each == "y" for each in side] for side in (verdicts, labels))
        assert found.kappa == pytest.approx(cohen_kappa_score(verdicts, labels))
        assert found.true_positive_rate == pytest.approx(recall_score(meant, said))
        assert found.true_negative_rate == pytest.approx(recall_score(meant, said, pos_label=False))
    assert agreement([("y", "y")], "y") == (1, None, 1, None)


@pytest.fixture
def judged(box):
    box.goal(4)
    box.write("j.py", "def judge(prompt):\n    return '0.9' if 'good' in prompt else '0.2'")
    box.write(
        "data/goals/g.toml",
        'dataset = "g"\nscorer = "builtin:relevance"\n[judge]\nfunction = "j.py"',
    )
    box.answer("a", ["good", "good", "bad", "bad"])
    box.evh("judge")
    box.evh("promote", "--arm", "a")
    return box


def calibrate(box, labels, *flags, code=0):
    box.write(
        "labels.csv",
        "ID;Label\n" + "".join(f"i{n};{label}\n" for n, label in enumerate(labels.split("|"))),
    )
    return box.json("calibrate", "--measure", "score", "--labels", "labels.csv", *flags, code=code)


@pytest.mark.sweep
@pytest.mark.parametrize(
    "labels", ["1|0|0|0", "Yes|no|NO|n", "TRUE|FALSE|FALSE|FALSE", "0,8|0,1|0|0,3"]
)
def test_labels_as_people_type_them(judged, labels):
    reply = calibrate(judged, labels)
    assert (reply["kappa"], reply["true_positive_rate"]) == (0.5, 1)
    assert [each["id"] for each in reply["disagreements"]] == ["i1"]


def test_labels_whose_meaning_is_unclear_are_asked_about(judged):
    assert "--positive" in calibrate(judged, "fine|poor|poor|poor", code=2)["error"]["fix"]
    assert calibrate(judged, "fine||poor|poor", "--positive", "Fine")["agreed"] == 3


def test_the_gate_names_an_uncalibrated_judge_and_refuses_under_min_kappa(judged):
    def gate(code):
        return judged.json("gate", "--arm", "a", code=code)

    assert codes(gate(0)["notes"]) == ["uncalibrated-judge"]
    judged.edit("data/goals/g.toml", "[judge]", "min_kappa = 0.6\n[judge]")
    assert codes(gate(2)["refusals"]) == ["uncalibrated-judge"]
    calibrate(judged, "1|0|0|0")
    assert codes(gate(2)["refusals"]) == ["low-kappa"]
    assert calibrate(judged, "1|1|0|0")["written"]
    assert calibrate(judged, "1|1|0|0")["written"] == []
    assert gate(0)["notes"] == []
    judged.edit("j.py", "0.9", "0.8")
    judged.evh("judge")
    assert codes(gate(2)["refusals"]) == ["uncalibrated-judge"]
