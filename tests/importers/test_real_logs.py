"""Logs that the tools themselves wrote, against the figures that they reported."""

import copy
import json
import random
import shutil
from pathlib import Path

import msgspec
import pytest

from evh.errors import EvhError
from evh.importers.logs import is_log, read_logs

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")

STRICT, FLEXIBLE = "exact_match,strict-match", "exact_match,flexible-extract"


def task_of(*names, **options):
    (task,), _ = read_logs([DATA / name for name in names], **options)
    return task


def results(arm):
    return [result for each in arm.passes for result in each]


def total(arm, measure):
    return sum(result.measures.get(measure, 0) for result in results(arm))


@pytest.mark.parametrize(
    ("name", "sizes", "totals", "notes"),
    [
        ("inspect/snarks30-direct-epochs1.eval", [30], {"pattern": 22, "includes": 22}, []),
        ("inspect/snarks30-cot-epochs1.eval", [30], {"pattern": 19, "includes": 30}, []),
        ("inspect/snarks4-cot-epochs2.json", [4, 4], {"pattern": 2, "includes": 8}, []),
        ("inspect/log_formats.eval", [1], {"match": 0}, []),
        ("inspect/log_formats.json", [1], {"match": 0}, []),
        ("inspect/log_streaming.eval", [2, 2], {"match": 3}, []),
        ("inspect/model-graded.eval", [1], {"model_graded_fact": 1}, []),
        ("inspect/popularity-scored.eval", [10], {"match": 8}, []),
        ("inspect/popularity-unscored.eval", [10], {}, []),
        ("inspect/popularity-cancelled.json", [3], {"match": 2}, ["log-cancelled"]),
        ("inspect/arc_qwen.json", [3], {"choice": 1}, []),
        ("lm-eval/direct", [178], {STRICT: 109, FLEXIBLE: 109}, []),
        ("lm-eval/cot", [178], {STRICT: 106, FLEXIBLE: 120}, []),
        ("lm-eval/truncated", [3], {STRICT: 1}, ["totals-differ"] * 2),
    ],
)
def test_figures(name, sizes, totals, notes):
    task = task_of(name)
    (arm,) = task.arms
    assert [len(each) for each in arm.passes] == sizes
    assert [(measure, total(arm, measure)) for measure in task.measures] == list(totals.items())
    assert [note.code for note in task.notes + arm.notes] == notes
    assert (arm.scorer is None) == (not totals)
    assert all(r.output and set(r.measures) == set(totals) for r in results(arm))
    assert "localhost" not in json.dumps(arm.config)


def test_promptfoo_figures():
    task = task_of("promptfoo/snarks30.json")
    assert (task.measures[0], task.notes) == ("pass", [])
    assert {arm.name: total(arm, "pass") for arm in task.arms} == {"direct": 22, "cot": 19}


def test_promptfoo_repeats_and_errors():
    task = task_of("promptfoo/snarks4-repeat2-error.json")
    assert [[len(each) for each in arm.passes] for arm in task.arms] == [[4, 4], [4, 4]]
    verdicts = [r.error or r.measures["pass"] for arm in task.arms for r in results(arm)]
    assert [verdicts.count(each) for each in (1, 0, "injected provider error")] == [6, 8, 2]


def test_outputs_can_be_scored_again():
    def published(result):
        answer = result.output.rpartition("the answer is ")[2].strip().removesuffix(".")
        return answer == result.case.expected

    direct, cot = "lm-eval/direct", "lm-eval/cot"
    for names, totals in [((direct, cot), (109, 106)), (["promptfoo/snarks30.json"], (22, 19))]:
        arms = {arm.name: arm for arm in task_of(*names).arms}
        assert tuple(sum(map(published, results(arms[n]))) for n in ("direct", "cot")) == totals
        assert arms["direct"].scorer == arms["cot"].scorer
        assert list(results(arms["cot"])[0].case.input) == ["id", "question"]


def test_three_tools_give_the_same_items():
    def items(name, input_field):
        arm = task_of(name, id_fields=["id"], input_field=input_field).arms[0]
        return [(r.case.id, r.case.input, r.case.expected) for r in arm.passes[0][:30]]

    inspect = items("inspect/snarks30-cot-epochs1.eval", "input")
    assert (
        inspect == items("lm-eval/cot", "question") == items("promptfoo/snarks30.json", "question")
    )
    assert inspect == items("inspect/snarks30-cot-epochs1.eval", "question")


def test_a_folder_becomes_tasks():
    tasks, notes = read_logs([DATA / "inspect"])
    arms = {task.name: len({arm.name for arm in task.arms}) for task in tasks}
    # The six logs of popularity include one in both formats.
    assert arms == {"arc_easy": 1, "input_task": 1, "popularity": 5, "snarks": 3}
    assert [note.code for note in notes] == ["no-samples"]


def test_a_log_with_no_samples_is_refused_alone():
    with pytest.raises(EvhError, match=r"no-samples.json holds no samples"):
        task_of("inspect/no-samples.json")


def test_either_lm_eval_file_finds_the_other():
    files = sorted((DATA / "lm-eval/cot").iterdir())
    assert task_of(files[0]) == task_of(files[1]) == task_of(*files)


def test_a_graders_tokens_are_not_the_models():
    (result,) = results(task_of("inspect/model-graded.eval").arms[0])
    assert (result.input_tokens, result.output_tokens) == (52, 61)


def test_logs_are_told_from_tables():
    for path in DATA.rglob("*.*"):
        tool = path.relative_to(DATA).parts[0] in ("inspect", "lm-eval", "promptfoo")
        assert is_log(path) == (tool and not path.name.startswith("LICENSE")), path


@pytest.mark.parametrize(
    "name", ["inspect/log_streaming.eval", "inspect/arc_qwen.json", "promptfoo/snarks30.json"]
)
def test_a_log_that_is_cut_short_is_not_passed_over(name, tmp_path):
    (tmp_path / Path(name).name).write_bytes((DATA / name).read_bytes()[:5000])
    with pytest.raises(EvhError) as caught:
        read_logs([tmp_path])
    assert caught.value.finding.code in ("bad-log", "bad-json")


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            if key != "events":
                yield value, key
                yield from slots(value[key])


@pytest.mark.sweep
@pytest.mark.parametrize(
    "pattern",
    [
        "inspect/popularity-cancelled.json",
        "promptfoo/snarks4-*.json",
        "lm-eval/truncated/results*",
        "lm-eval/truncated/samples*",
    ],
)
def test_a_malformed_log_gives_tasks_or_a_refusal(pattern, tmp_path):
    (source,) = DATA.glob(pattern)
    for beside in source.parent.glob("*_20*"):
        shutil.copyfile(beside, tmp_path / beside.name)
    text = source.read_text()
    original = json.loads(text.splitlines()[0] if source.suffix == ".jsonl" else text)
    draw, refused = random.Random(7), set()
    odd = [None, -1, 10**400, float("nan"), "", "\ud800", [], {}, [None], [[]], {"a": []}, True]
    for _ in range(100):
        document = copy.deepcopy(original)
        for holder, key in draw.sample(list(slots(document)), 3):
            holder[key] = draw.choice(odd)
        (tmp_path / source.name).write_text(json.dumps(document))
        try:
            msgspec.json.encode(read_logs([tmp_path]))
            refused.add(False)
        except EvhError:
            refused.add(True)
    assert refused == {True, False}
