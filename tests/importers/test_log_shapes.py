"""Shapes of log that the real files at hand do not have."""

import json
import warnings
import zipfile

import pytest

from evh.errors import EvhError
from evh.importers.choices import in_order_of
from evh.importers.inspect import layout
from evh.importers.logs import read_logs
from evh.importers.portable import portable
from evh.importers.results import Case, Result

HEADER = {"version": 2, "status": "success", "eval": {"task": "t", "model": "m"}}


def write(path, *documents):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(map(json.dumps, documents)))
    return path


def only_task(path, **options):
    (task,), _ = read_logs([path], **options)
    return task


def first_pass(path, **options):
    return only_task(path, **options).arms[0].passes[0]


def sample(id_, value="C", **more):
    output = {"choices": [{"message": {"content": "out"}}]}
    return {"id": id_, "input": "q", "output": output, "scores": {"s": {"value": value}}} | more


def archive(path, samples, header="header.json"):
    with zipfile.ZipFile(path, "w") as file, warnings.catch_warnings(action="ignore"):
        file.writestr(header, json.dumps(HEADER if "/" not in header else {"eval": HEADER["eval"]}))
        for each in samples:
            file.writestr(f"samples/{each['id']}_epoch_1.json", json.dumps(each))
    return path


def test_inspect_values(tmp_path):
    values = ["C", "I", "P", "N", "yes", "0.25", True, float("nan"), "maybe", [1]]
    samples = [sample(i, value) for i, value in enumerate(values)]
    samples += [sample(10, scores=None), sample(11, error={"message": "boom"})]
    results = first_pass(archive(tmp_path / "a.eval", samples))
    assert [r.measures.get("s") for r in results] == [1, 0, 0.5, 0, 1, 0.25, 1] + [None] * 5
    assert [list(r.gaps) for r in results] == [[]] * 7 + [["s"]] * 5
    assert [r.error for r in results] == [None] * 11 + ["boom"]


def test_inspect_member_that_occurs_twice_counts_once(tmp_path):
    (result,) = first_pass(archive(tmp_path / "a.eval", [sample("a/b", "I"), sample("a/b", "C")]))
    assert (result.case.id, result.measures) == ("a/b", {"s": 1})


def test_inspect_run_that_was_killed(tmp_path):
    task = only_task(archive(tmp_path / "a.eval", [sample(1)], header="_journal/start.json"))
    assert [note.code for note in task.arms[0].notes] == ["log-unfinished"]


@pytest.mark.parametrize("limit", ["MAX_LOG_BYTES", "MAX_MEMBER_BYTES"])
def test_what_an_archive_unpacks_to_is_limited(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(layout, limit, 100)
    with pytest.raises(EvhError, match="unpacks to"):
        read_logs([archive(tmp_path / "a.eval", [sample(1)])])


def test_inspect_dict_scores_and_reported_totals(tmp_path):
    totals = {"scores": [{"name": "b", "scorer": "s", "metrics": {"mean": {"value": 0.9}}}]}
    samples = [sample(1, {"a": 1, "b": "P"}), sample(2, float("nan"))]
    task = only_task(write(tmp_path / "a.json", HEADER | {"results": totals, "samples": samples}))
    assert task.measures == ["s.b", "s.a"]
    assert list(task.arms[0].passes[0][1].gaps) == ["s.b", "s.a"]
    assert "s.b is 0.5 in the samples, but 0.9 is reported" in task.arms[0].notes[0].message


def test_inspect_messages_lose_their_ids_and_gain_their_attachments(tmp_path):
    content = [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": "B"}]
    each = sample(
        1,
        input=[{"id": "x9", "role": "user", "content": "attachment://k"}],
        attachments={"k": "long"},
        output={"choices": [{"message": {"content": content}}]},
    )
    (result,) = first_pass(write(tmp_path / "a.json", HEADER | {"samples": [each]}))
    assert (result.case.input, result.output) == ([{"role": "user", "content": "long"}], "B")


def test_inspect_version_1(tmp_path):
    totals = {"scorer": {"name": "match"}, "metrics": {"accuracy": {"value": 1}}}
    samples = [sample(1, scores=None, score={"value": "C"})]
    (result,) = first_pass(
        write(tmp_path / "a.json", HEADER | {"results": totals, "samples": samples})
    )
    assert result.measures == {"match": 1}


def test_arms_of_one_model_are_named_by_what_differs(tmp_path):
    for name, (folder, shots) in enumerate([("x", 0), ("x", 5), ("y", 5)]):
        spec = HEADER["eval"] | {"task_id": str(name), "task_args": {"shots": shots, "same": 1}}
        write(tmp_path / folder / f"{name}.json", {"eval": spec, "samples": [sample(1)]})
    assert [arm.name for arm in only_task(tmp_path).arms] == [
        "m shots=0",
        "m shots=5 x",
        "m shots=5 y",
    ]


def test_chosen_fields(tmp_path):
    samples = [sample(n, metadata={"key": n + 10.0, "same": "x"}) for n in (1, 2)]
    path = write(tmp_path / "a.json", HEADER | {"samples": samples})
    assert [r.case.id for r in first_pass(path, id_fields=["metadata.key"])] == ["11", "12"]
    with pytest.raises(EvhError, match="more than one sample with the id 'x'"):
        first_pass(path, id_fields=["same"])
    with pytest.raises(EvhError, match="did you mean 'key'"):
        first_pass(path, input_field="kee")


def test_lm_eval_multiple_choice(tmp_path):
    time = "2025-01-01T00-00-00.1"
    task = {"doc_to_text": "Q: {{q}}", "doc_to_target": "{{o.index(key)}}", "doc_to_choice": "o"}
    report = {
        "results": {"arc": {"acc,none": 1.0}},
        "configs": {"arc": task},
        "config": {"model": "hf", "model_args": "pretrained=/home/me/ckpt,api_key=k,token=t"},
    }
    line = {
        "doc_id": 0,
        "doc": {"q": "?", "o": ["x", "y"], "key": "y"},
        "target": "1",
        "arguments": {
            f"gen_args_{i}": {"arg_0": "Q", "arg_1": f" {c}"} for i, c in enumerate("xy")
        },
        "resps": [[["-10.5", "False"]], [["-9.5", "True"]]],
        "acc": 1.0,
        "bleu": ["a", "b"],
    }
    write(tmp_path / f"results_{time}.json", report)
    write(tmp_path / f"samples_arc_{time}.jsonl", line)
    task = only_task(tmp_path)
    (arm,) = task.arms
    ((result,),) = arm.passes
    assert (task.name, task.measures, arm.name) == ("arc", ["acc"], "ckpt")
    assert arm.config == {"model": "hf", "model_args": {"pretrained": "ckpt"}}
    assert result.output == {"choice": 1, "choices": ["x", "y"], "logprobs": [-10.5, -9.5]}
    assert (result.case.input, result.case.expected) == ({"q": "?", "o": ["x", "y"]}, 1)
    assert (result.gaps, [note.code for note in task.notes]) == ({}, ["measure-left-out"])


def test_lm_eval_lines_that_do_not_name_their_filter(tmp_path):
    filters = {"filter_list": [{"name": "strict"}, {"name": "loose"}]}
    report = {"results": {"g": {}}, "configs": {"g": filters}, "config": {}, "versions": {}}
    lines = [{"doc_id": 0, "doc": {"q": 1}, "resps": [["4"]], "em": value} for value in (0, 1)]
    write(tmp_path / "results.json", report)
    write(tmp_path / "pretrained__m_g.jsonl", lines)
    assert first_pass(tmp_path)[0].measures == {"em,strict": 0, "em,loose": 1}


@pytest.mark.parametrize(("answer", "index"), [(1, 1), ("1", 0)])
def test_lm_eval_choices_that_are_digits(tmp_path, answer, index):
    line = {
        "doc_id": 0,
        "doc": {"q": "?", "answer": answer},
        "target": "1",
        "arguments": [["Q", " 1"], ["Q", " 2"]],
        "resps": [[[-1.0, False]], [[-2.0, False]]],
    }
    assert first_pass(write(tmp_path / "samples_g.jsonl", line))[0].case.expected == index


@pytest.mark.parametrize(("recipe", "index"), [("y", 1), ("{{y}}", 1), (1, 1), ("first", 0)])
def test_lm_evals_recipe_says_whether_digits_are_an_index(tmp_path, recipe, index):
    line = {
        "doc": {"first": "1", "second": "2", "y": 1},
        "target": "1",
        "arguments": [["Q", " 1"], ["Q", " 2"]],
        "resps": [[[-1.0, False]], [[-2.0, False]]],
    }
    (result,) = first_pass(lm_eval_run(tmp_path, line, {"doc_to_target": recipe}))
    assert result.case.expected == index


def test_lm_eval_samples_alone(tmp_path):
    line = {"doc_id": 0, "doc": {"q": 1}, "resps": [["4"]], "em": 1}
    task = only_task(write(tmp_path / "samples_g.jsonl", line))
    assert (task.name, [note.code for note in task.notes]) == ("g", ["no-totals"])


def row(question, prompt="A {{q}}", passed=True, **more):
    part = {"pass": passed, "assertion": {"type": "equals", "value": question.upper()}}
    return {
        "provider": {"id": "p"},
        "prompt": {"raw": question, "display": prompt},
        "vars": {"q": question},
        "response": {"output": "out"},
        "success": passed,
        "score": int(passed),
        "error": None if passed else "Expected otherwise",
        "gradingResult": {"pass": passed, "componentResults": [part]},
    } | more


def version_2(path, *rows, **stats):
    return write(path / "a.json", {"results": {"version": 2, "results": rows, "stats": stats}})


def test_promptfoo_version_2(tmp_path):
    broken = row("a", passed=False, response={"error": "503"}, error="503", gradingResult=None)
    others = [row("a", "B {{q}}", passed=False), row("b"), row("b", "B {{q}}")]
    task = only_task(version_2(tmp_path, broken, *others, successes=3, failures=1))
    one, other = task.arms
    assert (one.name, other.name) == ("p A {{q}}", "p B {{q}}")
    assert [(r.error, r.case.expected) for r in one.passes[0]] == [("503", "A"), (None, "B")]
    assert [(r.error, r.measures["pass"]) for r in other.passes[0]] == [(None, 0), (None, 1)]
    assert [note.code for note in one.notes] == ["totals-differ"]


@pytest.mark.parametrize(
    ("questions", "sizes"), [("aabb", [2, 2]), ("aab", [3]), ("aaaabb", [3, 3])]
)
def test_promptfoo_repeats_are_told_from_duplicate_tests(tmp_path, questions, sizes):
    (arm,) = only_task(version_2(tmp_path, *map(row, questions))).arms
    assert [len(each) for each in arm.passes] == sizes


@pytest.mark.parametrize(
    "outage",
    [
        {"gradingResult": {"componentResults": [{"metadata": {"graderError": True}}]}},
        {"gradingResult": {"pass": False, "reason": "API call error: 503"}},
        {"gradingResult": None, "failureReason": 2},
    ],
)
def test_promptfoo_graders_outage_is_a_gap(tmp_path, outage):
    (result,) = first_pass(version_2(tmp_path, row("a", passed=False, **outage)))
    assert (result.output, result.error, result.measures) == ("out", None, {})
    assert list(result.gaps) == ["pass", "score"]


def test_promptfoo_without_assertions_is_unscored(tmp_path):
    task = only_task(version_2(tmp_path, row("a", gradingResult={"reason": "No assertions"})))
    assert (task.measures, task.arms[0].scorer) == ([], None)


@pytest.mark.parametrize(
    ("name", "code"), [("t.jsonl", "not-a-log"), (".", "no-logs"), ("absent", "unreadable")]
)
def test_what_is_not_a_log(tmp_path, name, code):
    write(tmp_path / "t.jsonl", {"id": 1, "results": []})
    with pytest.raises(EvhError) as caught:
        read_logs([tmp_path / name])
    assert caught.value.finding.code == code


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("hf//home/me/model", "hf/model"),
        ("hf/org/model", "hf/org/model"),
        ("file:///home/me/check.py:grade", "check.py:grade"),
        ("C:\\Users\\Some One\\check.py", "check.py"),
        ("/home/me/model/", "model/"),
        ("https://me:pw@example.com/v1", "https"),
        ("<function f at 0x7f00>", "<function f>"),
        ({"apiKey": "k", "base_url": "u", "max_tokens": 5}, {"max_tokens": 5}),
    ],
)
def test_settings_are_portable(given, kept):
    assert portable(given) == kept


def inspect_log(path, samples, totals=(), status="success", **spec):
    document = HEADER | {"status": status, "eval": HEADER["eval"] | spec, "samples": samples}
    return write(path, document | {"results": {"scores": list(totals)}})


def total(value, metric="accuracy", **more):
    return {"name": "s", "metrics": {metric: {"value": value}}} | more


def epochs(*items):
    return [
        sample(number, grade, epoch=epoch)
        for number, grades in enumerate(items)
        for epoch, grade in enumerate(grades, 1)
    ]


@pytest.mark.parametrize(
    ("reducer", "reported", "aggregate"),
    [
        ("pass_at_2", 5 / 9, "pass@2"),
        ("pass_k_2", 1 / 3, "pass^2"),
        ("max", 2 / 3, "pass@3"),
        ("at_least_1", 2 / 3, "pass@3"),
        ("at_least_3", 1 / 3, "pass^3"),
        ("min", 1 / 3, "pass^3"),
        ("median", 1 / 3, None),
        ("at_least_2", 1 / 3, None),
        ("pass_at_2", 0.9, None),
    ],
)
def test_a_reducer_becomes_an_aggregate_or_a_note(tmp_path, reducer, reported, aggregate):
    samples, totals = epochs("CCC", "CII", "III"), [total(reported, reducer=reducer)]
    task = only_task(inspect_log(tmp_path / "a.json", samples, totals))
    named = [reducer in note.message for note in task.arms[0].notes]
    assert (task.aggregate, named) == (aggregate, [] if aggregate else [True])


def test_a_headline_that_is_no_mean_gets_a_note(tmp_path):
    log = inspect_log(tmp_path / "a.json", epochs("C", "I"), [total(0.8, "f1")])
    (note,) = only_task(log).arms[0].notes
    assert (note.code, "f1 of s, 0.8" in note.message) == ("other-headline", True)


@pytest.mark.parametrize(
    "score", [{"explanation": "Grade not found in model output: hm"}, {"reason": "grader_failed"}]
)
def test_a_sample_that_inspects_grader_could_not_grade_is_a_gap(tmp_path, score):
    samples = [sample(1), sample(2, scores={"s": {"value": "I"} | score})]
    (arm,) = only_task(inspect_log(tmp_path / "a.json", samples, [total(0.5)])).arms
    assert [result.measures for result in arm.passes[0]] == [{"s": 1}, {}]
    assert "the grader gave no verdict" in arm.notes[0].message


def test_samples_that_a_limit_stopped_are_counted(tmp_path):
    samples = [sample(1), sample(2, "I", limit={"type": "token", "limit": 9})]
    (note,) = only_task(inspect_log(tmp_path / "a.json", samples)).arms[0].notes
    assert "token limit stopped 1 sample" in note.message


@pytest.mark.parametrize(
    ("first", "second_id", "arms"), [("error", "x", 1), ("error", "y", 2), ("success", "x", 2)]
)
def test_only_a_retry_of_an_incomplete_run_replaces_it(tmp_path, first, second_id, arms):
    inspect_log(tmp_path / "z.json", [sample(1, "I")], status=first, task_id="x", created="1")
    inspect_log(tmp_path / "a.json", [sample(1)], task_id=second_id, created="2")
    found = only_task(tmp_path).arms
    assert (len(found), found[0].file) == (arms, "a.json")


@pytest.mark.parametrize(
    ("reply", "changed"),
    [
        ("ANSWER: C", "ANSWER: A"),
        ("(C)", "(A)"),
        ("A is heavy.\n**Answer:** C, A", "A is heavy.\n**Answer:** A, B"),
        ("ANSWER: B, no. ANSWER: C, I think", "ANSWER: B, no. ANSWER: A, I think"),
        ("ANSWER: A and C", "ANSWER: B and A"),
        ("The third, C", None),
    ],
)
def test_an_answer_follows_its_choice_into_the_kept_order(reply, changed):
    given, kept = ({"question": "?", "choices": list(order)} for order in ("yzx", "xyz"))
    result = Result(case=Case(id="1", input=given, expected="C"), output=reply)
    moved = in_order_of(result, kept)
    assert (moved.case.input, moved.case.expected) == (kept, "A")
    assert (moved.output, bool(moved.error)) == (changed or reply, changed is None)
    assert in_order_of(result, kept | {"choices": list("xyw")}) is None


def lm_eval_run(folder, line, task, totals=None):
    report = {"results": {"g": totals or {}}, "configs": {"g": task}, "config": {}, "versions": {}}
    write(folder / "results.json", report)
    write(folder / "samples_g.jsonl", {"doc_id": 0, "resps": [["x"]], "em": 1} | line)
    return folder


@pytest.mark.parametrize(
    ("doc", "target", "task", "expected"),
    [
        ({"a": {"aliases": ["x", "y"]}}, "['x', 'y']", {}, ["x", "y"]),
        ({"a": "[1, 2]"}, "[1, 2]", {"doc_to_target": "a"}, "[1, 2]"),
        ({"a": "so [0, 1]"}, "[0, 1]", {"doc_to_target": "def f(doc): ..."}, "[0, 1]"),
        ({"a": 1, "b": 2}, "[1, 2]", {"doc_to_target": "{{[a, b]}}"}, [1, 2]),
        ({"a": 1}, "1", {"doc_to_choice": ["x", "y"]}, "y"),
        ({"c": {"text": ["x", "y"]}}, "1", {"doc_to_choice": "{{c['text']}}"}, "y"),
        ({"p": "x", "q": "y"}, "0", {"doc_to_choice": "{{[p, q]}}"}, "x"),
        ({"a": 1}, "1", {"doc_to_choice": "def f(doc): ..."}, None),
        ({"a": 1}, "1", {}, "1"),
    ],
)
def test_lm_eval_targets(tmp_path, doc, target, task, expected):
    (result,) = first_pass(lm_eval_run(tmp_path, {"doc": doc, "target": target}, task))
    assert result.case.expected == expected


@pytest.mark.parametrize(("first", "is_gap"), [("nan", True), ("-inf", False)])
def test_one_nan_spoils_a_choice_and_an_impossible_choice_does_not(tmp_path, first, is_gap):
    line = {
        "doc": {"q": "?"},
        "target": "[0, 1]",
        "arguments": [["Q", " a"], ["Q", " b"]],
        "resps": [[[first, "False"]], [["-1", "False"]]],
    }
    (result,) = first_pass(lm_eval_run(tmp_path, line, {}))
    assert (bool(result.error), result.case.expected) == (is_gap, [0, 1])


def test_lm_evals_own_aggregation_is_named(tmp_path):
    task = {"metric_list": [{"metric": "em", "aggregation": "median", "higher_is_better": False}]}
    found = only_task(lm_eval_run(tmp_path, {"doc": {"q": 1}}, task, {"em,none": 0.2}))
    assert found.lower_is_better == {"em"}
    assert "aggregates it by median" in found.arms[0].notes[0].message


@pytest.mark.parametrize(
    ("kind", "reason", "tokens", "is_gap"),
    [
        ("llm-rubric", "No output", 0, True),
        ("similar", "No embedding", 0, True),
        ("g-eval", "Gateway said HTTP 503", 0, True),
        ("llm-rubric", "The reply shows HTTP 503 to the user", 40, False),
        ("llm-rubric", "No output format was followed", 0, False),
        ("javascript", "Rate limit exceeded: as the test requires", 0, False),
    ],
)
def test_promptfoo_outages_are_told_from_verdicts(tmp_path, kind, reason, tokens, is_gap):
    part = {"reason": reason, "assertion": {"type": kind}, "tokensUsed": {"total": tokens}}
    graded = row("a", passed=False, gradingResult={"componentResults": [part]})
    (result,) = first_pass(version_2(tmp_path, graded))
    assert ("pass" in result.gaps) == is_gap


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("contains-any", 'x, "y, z"', ["x", "y, z"]),
        ("contains-any", ["{{q}}", "y"], ["a", "y"]),
        ("icontains-all", "x,y", None),
        ("contains-all", ["x"], ["x"]),
        ("contains", "x,y", "x,y"),
    ],
)
def test_promptfoo_lists(tmp_path, kind, value, expected):
    test = {"assert": [{"type": kind, "value": value}]}
    assert first_pass(version_2(tmp_path, row("a", testCase=test)))[0].case.expected == expected


def test_promptfoo_metric_that_is_weighted_already_stays(tmp_path):
    parts = [{"pass": True, "score": score, "assertion": {"metric": "m"}} for score in (1, 0)]
    grading = {"pass": True, "componentResults": parts, "namedScoreWeights": {"m": 1}}
    (result,) = first_pass(
        version_2(tmp_path, row("a", gradingResult=grading, namedScores={"m": 1}))
    )
    assert result.measures["m"] == 1


def test_promptfoo_reply_that_was_cut_off(tmp_path):
    cut = row("a", passed=False, response={"output": "Let", "finishReason": "length"})
    (arm,) = only_task(version_2(tmp_path, cut)).arms
    ((result,),) = arm.passes
    assert (result.measures["pass"], result.error_code) == (0, "truncated")
    assert [note.code for note in arm.notes] == ["cut-off"]


def test_whole_numbers_with_a_point_are_read_and_texts_stay_texts(tmp_path):
    samples = [sample(1.0, epoch=1.0), sample("007", input="null")]
    results = first_pass(inspect_log(tmp_path / "a.json", samples))
    assert [(r.case.id, r.case.input) for r in results] == [("1", "q"), ("007", "null")]


def test_rows_whose_lines_end_in_cr_alone(tmp_path):
    rows = [json.dumps(row(q, promptIdx=0, testIdx=n)) for n, q in enumerate("ab")]
    (tmp_path / "a.jsonl").write_bytes("\r".join(rows).encode())
    assert len(first_pass(tmp_path)) == 2


def with_metric(path, tests, totals):
    """Each test is its metric's value, that metric's weight, and its one assertion's score."""
    rows = [
        row(f"q{number}", promptIdx=0, namedScores={"m": value})
        | {
            "gradingResult": {
                "namedScoreWeights": {"m": weight},
                "componentResults": [{"pass": True, "score": score, "assertion": {"metric": "m"}}],
            }
        }
        for number, (value, weight, score) in enumerate(tests)
    ]
    prompts = [{"raw": "{{q}}", "metrics": totals}]
    stats = {"successes": len(rows)}
    return only_task(
        write(path, {"version": 3, "results": rows, "prompts": prompts, "stats": stats})
    )


@pytest.mark.parametrize(("weight", "notes"), [(1, 0), (3, 1)])
def test_promptfoos_named_metrics_are_held_against_its_totals(tmp_path, weight, notes):
    totals = {"namedScores": {"m": weight, "f1": 2}, "namedScoreWeights": {"m": weight + 1}}
    task = with_metric(tmp_path / "r.json", [(1, weight, 1), (0, 1, 0)], totals)
    said = [note.message for note in task.arms[0].notes]
    assert len(said) == notes
    assert all("m is 0.5 in the samples, but 0.75" in e and "weighs" in e for e in said)
    assert [(n.code, n.message[-2:]) for n in task.notes] == [("measure-left-out", "f1")]


def test_a_promptfoo_metric_of_no_weight_keeps_its_score(tmp_path):
    totals = {"namedScores": {"m": 0}, "namedScoresCount": {"m": 1}, "namedScoreWeights": {"m": 0}}
    (arm,) = with_metric(tmp_path / "r.json", [(0, 0, 0.9)], totals).arms
    assert (arm.passes[0][0].measures["m"], arm.notes) == (0.9, [])
