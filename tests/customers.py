"""A project that has each customer's words in every place where evh keeps text."""

import json
from datetime import timedelta

from labelling import label
from sandbox import Sandbox, arms_of

from evh.records import base

KINDS = ("asked", "answered", "chatted", "failed", "judged", "because", "noted")
ADAPTER = """
    import os, evh

    def run(item, config):
        with open(os.environ["CALLS"], "a") as calls:
            calls.write(f"arm {item.id}\\n")
        mark = item.input.split()[-1].removeprefix("asked")
        if config.get("fails") and item.id == "i1":
            raise ValueError(f"cannot help with failed{mark}")
        said = f"{'yes' if int(item.id[1:]) < config['right'] else 'no'} answered{mark}"
        chat = [{"role": "assistant", "content": f"Let me see, chatted{mark}"}]
        return evh.Output(said, messages=chat) if config.get("chats") else said
"""
JUDGE = """
    import os

    def judge(prompt):
        with open(os.environ["CALLS"], "a") as calls:
            calls.write("judge\\n")
        return f"{prompt.split()[0]} judged{prompt.split('answered')[-1]}"
"""
SCORER = """
    import evh

    def score(item, output, judge):
        verdict, mark = judge(output).split(" judged")
        return {"correct": VALUE}

    def score_error(item, error):
        return {"correct": False}
"""
GOAL = """
    dataset = "g"
    scorer = "scorers/g.py"

    [judge]
    function = "judge.py"

    [[axis]]
    measure = "correct"

    [arms.a]
    adapter = "adapter.py"
    config = { right = 4, chats = CHATS }

    [arms.b]
    adapter = "adapter.py"
    config = { right = 3 }
"""
ADD_A_MEASURE = '" judged")\n    return {', '" judged")\n    return {"long": len(output) > 18, '
STORES = ("format-1", "format-2", "mixed", "folder", "url")


def mark(number):
    """In each of this item's texts, and nowhere else."""
    return f"Zq{number}x7Kw"


def row(number):
    return {"id": f"i{number}", "input": f"My order is asked{mark(number)}", "expected": "yes"}


def write_items(box, numbers):
    box.write_rows("data/datasets/g.jsonl", map(row, numbers))


def use_store(box, store):
    outside = box.root.with_name("text")
    place = {"folder": str(outside), "url": outside.as_uri()}.get(store)
    settings = 'store = "data"\n' + "format = 2\n" * (store not in ("format-1", "mixed"))
    box.write("evh.toml", settings + f"blob_store = {json.dumps(place)}\n" * bool(place))
    box.write(".gitignore", "__pycache__/\ndata/runs-smoke/\n" + "data/datasets/\n" * bool(place))
    if place:
        outside.mkdir(exist_ok=True)
        box.git("config", "--add", "evh.allowBlobStore", place)


def support(box, store="format-2"):
    """Six items, of which the judged arm `a` has four right and `b` three. All is committed."""
    use_store(box, store)
    is_plain = store in ("format-1", "mixed")
    value = "verdict == 'yes'" if is_plain else "evh.Score(verdict == 'yes', f'So: because{mark}')"
    box.write("scorers/g.py", SCORER.replace("VALUE", value))
    box.write("adapter.py", ADAPTER)
    box.write("judge.py", JUDGE)
    box.write("data/goals/g.toml", GOAL.replace("CHATS", json.dumps(not is_plain)))
    write_items(box, range(5 if store == "mixed" else 6))
    box.evh("run")
    if store == "mixed":
        use_store(box, "format-2")
        write_items(box, range(6))
        box.evh("run")
    box.commit()
    return box


def with_everything(box, store):
    """Also a failed call, a repeat, a replay, a trial, a re-score, notes and a closed round."""
    support(box, store).edit("data/goals/g.toml", "right = 3", "right = 3, fails = true")
    box.evh("run", "--repeats", 2, "--replace")
    box.evh("replay", "--arm", "a")
    box.evh("run", "--arm", "a", "--smoke", 2)
    box.evh("round-open", "--adopt")
    box.edit("scorers/g.py", *ADD_A_MEASURE)
    box.evh("rescore")
    box.evh("round-close", "--conclusion", "Keep a")
    for number in (1, 2):
        label(box, "a", {f"i{number}": True}, note=f"They meant noted{mark(number)}")
    box.commit()
    return box


def kinds_left(box, number):
    """Which of an item's texts some file has: in the project, its journal or the blob store."""
    files = (path for path in box.root.parent.rglob("*") if path.is_file())
    data = b"".join(path.read_bytes() for path in files if "objects" not in path.parts)
    return {kind for kind in KINDS if f"{kind}{mark(number)}".encode() in data}


def numbers(box, *flags):
    arms = arms_of(box.view(*flags))
    return {name: (arm["measures"]["correct"], arm["stale"]) for name, arm in arms.items()}


def clone_of(box, name="clone"):
    box.git("clone", "-q", ".", box.root.with_name(name))
    return Sandbox(box.root.with_name(name))


def days_later(monkeypatch, days):
    now = base.now
    monkeypatch.setattr(base, "now", lambda: now() + timedelta(days=days))
