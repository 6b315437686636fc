"""What a correction of a judged grader does to its calibration."""

import json

import pytest

from evh.project.builtins import BUILTINS
from evh.scoring.scores import Collector

GOAL = 'dataset = "g"\nscorer = "builtin:relevance"\nmin_kappa = 0.5\n[judge]\nfunction = "j.py"'


@pytest.mark.sweep
@pytest.mark.parametrize("change", ["nothing else", "a score", "a setting"])
def test_a_calibration_holds_only_where_no_score_and_nothing_else_changed(box, monkeypatch, change):
    box.goal(4)
    box.write("j.py", "def judge(prompt):\n    return '0' if 'q0' in prompt else '1'")
    box.write("data/goals/g.toml", GOAL)
    box.write_rows("labels.jsonl", ({"id": f"i{n}", "label": n > 0} for n in range(4)))
    box.answer("a", "wxyz")
    box.evh("judge")
    box.evh("calibrate", "--measure", "score", "--labels", "labels.jsonl")
    box.commit()

    monkeypatch.setitem(BUILTINS, "relevance", BUILTINS["relevance"]._replace(version=99))
    if change == "a setting":
        box.edit("data/goals/g.toml", "min_kappa", 'answer_field = "a"\nmin_kappa')
    if change == "a score":
        take = Collector.take

        def corrected(collector, batches):
            batches = list(batches)
            batches[-1][-1].measures["score"] = 0
            return take(collector, batches)

        monkeypatch.setattr(Collector, "take", corrected)
    box.evh("rescore")
    reply = box.json("gate", "--base", "HEAD", code=None)

    assert ("uncalibrated-judge" in json.dumps(reply)) == (change != "nothing else")
    assert (reply["verdict"] == "pass") == (change == "nothing else")
