"""A key that is planted anywhere in an imported file is found nowhere in the store or in Git."""

import json
import shutil

import pytest
from sandbox import EXACT, SHARED_DATA, needs_shared_data

# In two parts, so that no scanner takes this file for a leak.
KEY = "sk-proj-" + "q7Zx4Lm9Tb2Vn8Rc5Hy1Kd6Wf3Js0Pg7Ua4Ee9Oi2"
PASSWORD = "plain-words-that-no-rule-knows"


def assert_clean(box, secret=KEY):
    """Not even a part of it, as names are cut short and put in lower case."""
    files = box.files("data/**/*")
    log = box.git("log", "--format=%B")
    everything = b"\n".join([*files.values(), " ".join([*files, log]).encode()]).lower()
    assert b"[redacted]" in everything
    for start in range(8, len(secret) - 9):
        assert secret[start : start + 10].lower().encode() not in everything


def planted(value, keep):
    """The key after every text, but those that give the file its shape."""
    if isinstance(value, dict):
        return {k: each if k in keep else planted(each, keep) for k, each in value.items()}
    if isinstance(value, list):
        return [planted(each, keep) for each in value]
    return f"{value} {KEY}" if isinstance(value, str) else value


@pytest.mark.parametrize("secret", [KEY, PASSWORD])
def test_a_table(box, monkeypatch, secret):
    monkeypatch.setenv("DATABASE_PASSWORD", PASSWORD)
    box.write("evh.toml", '[redact]\nenv = ["DATABASE_PASSWORD"]\n')
    box.write("exact.py", EXACT)
    row = dict.fromkeys(("id", "input", "expected", "context", "arm"), f"it is {secret}")
    row |= {"output": {secret: [secret]}, "meta": {secret: secret}, f"ok {secret}": 1}
    table = box.write_rows(f"run {secret}.jsonl", [row])
    flags = ("--arm-field", "arm", "--score", f"ok {secret}", "--scorer", "exact.py", "--commit")
    assert len(box.json("import", table, *flags)["written"]) == 2
    assert box.json("import", table, *flags)["written"] == []
    assert_clean(box, secret)


def test_a_dataset_that_holds_a_key_still_joins_and_is_exported_without_it(box):
    box.goal()
    box.write_rows("data/datasets/g.jsonl", [{"id": "x", "input": KEY, "expected": KEY, "k": KEY}])
    box.evh("import", box.write_rows("t.jsonl", [{"input": KEY, "output": "no"}]), "--goal", "g")
    (row,) = box.json("export")["rows"]
    assert row["id"] == "x"
    assert [row["input"], row["expected"], row["meta.k"]] == ["[REDACTED]"] * 3


@needs_shared_data
def test_an_inspect_log(box):
    log = json.loads((SHARED_DATA / "inspect/snarks4-cot-epochs2.json").read_text("utf-8"))
    log["samples"][0]["error"] = {"message": "refused", "traceback": "", "traceback_ansi": ""}
    log = planted(log, {"status", "role", "type", "value", "event"})
    log["eval"]["task"] = f"t {KEY}"
    for name in ("a", "b"):  # Two arms of one model are named for the setting that differs.
        log["eval"] |= {"run_id": name, "task_args": {"note": f"{name} and some words {KEY}"}}
        log["eval"]["model_args"] = {"api_key": KEY}
        log["eval"] |= dict.fromkeys(("eval_id", "task_id"), name)
        box.write(f"logs/{name}.json", json.dumps(log))
    assert len(box.json("import", "logs", "--commit")["goals"][0]["arms"]) == 2
    assert_clean(box)


@needs_shared_data
def test_a_promptfoo_log(box):
    log = json.loads((SHARED_DATA / "promptfoo/snarks4-repeat2-error.json").read_text("utf-8"))
    log = planted(log, {"type"})
    log["config"]["description"] = KEY
    box.evh("import", box.write("results.json", json.dumps(log)), "--commit")
    assert_clean(box)


@needs_shared_data
def test_an_lm_eval_run(box):
    folder = shutil.copytree(
        SHARED_DATA / "lm-eval/truncated", box.root / "out", copy_function=shutil.copyfile
    )
    (results,), (samples,) = folder.glob("results_*"), folder.glob("samples_*")
    report = json.loads(results.read_text("utf-8"))
    report["config"]["model_args"] = f"model=m,api_key={KEY},token={PASSWORD},other={KEY}"
    results.write_text(json.dumps(report))
    rows = [json.loads(line) for line in samples.read_text("utf-8").splitlines()]
    box.write_rows(samples, [planted(row, {"filter", "metrics"}) for row in rows])
    box.evh("import", "out", "--commit")
    assert_clean(box)
    assert_clean(box, PASSWORD)


def test_two_redacted_values_are_not_taken_for_equal(box):
    box.write("evh.toml", "[redact]\nemails = true")
    pairs = [("a@example.com", "b@example.com"), ("a@example.com", "nobody"), ("x", "x")]
    rows = ({"input": n, "expected": e, "output": o} for n, (e, o) in enumerate(pairs))
    box.import_rows(rows, "--goal", "g", "--scorer", "builtin:exact")
    (arm,) = box.view()["arms"]
    assert (arm["measures"]["score"]["value"], arm["gaps"]) == (0.5, {"redacted_label": 1})
