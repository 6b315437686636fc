"""A project whose every piece of text carries a mark, and the search for that mark."""

import subprocess

from sandbox import Sandbox

MARK = "zq7mark"
ADAPTER = """
    import evh

    def run(item, config):
        with open("calls.log", "a") as log:
            log.write(item.id + "\\n")
        number = int(item.id[1:])
        if number in config.get("fails", ()):
            raise ValueError(item.input)
        said = f"{'yes' if number >= config['wrong'] else 'no'} to {item.input}"
        return evh.Output(said, messages=[{"role": "assistant", "content": said}])
"""
SCORER = """
    import evh

    def score(item, output):
        right = output == item.expected
        return {
            "correct": evh.Score(right, why=f"it said {output}"),
            "kind": evh.Classes("a good one" if right else output, "a good one"),
        }
"""
AXIS = '[[axis]]\nmeasure = "correct"\n'


def item(number, **changes):
    said = f"{MARK} question {number}"
    level = ("easy", "medium", f"{MARK} hard")[number % 3]
    meta = {"customer": f"{MARK}-{number // 2}", "level": level}
    meta["split"] = "test" if number % 10 else f"{MARK}-dev"
    return {"id": f"i{number}", "input": said, "expected": f"yes to {said}", "meta": meta} | changes


def write_items(box, items):
    box.write_rows("data/datasets/g.jsonl", items)


def write_goal(box, settings=AXIS, **arms):
    """Each arm is given as its config, in TOML."""
    tables = (
        f'[arms.{name}]\nadapter = "a.py"\nconfig = {{ {config} }}\n'
        for name, config in (arms or {"a": "wrong = 8", "b": "wrong = 20"}).items()
    )
    box.write("data/goals/g.toml", f'dataset = "g"\nscorer = "s.py"\n{settings}{"".join(tables)}')


def private_project(box, settings=AXIS, blob_store="../private", items=40):
    box.write("evh.toml", f'blob_store = "{blob_store}"\n')
    box.write(".gitignore", "data/datasets/\ndata/runs-smoke*/\ncalls.log\n__pycache__/\n")
    box.write("a.py", ADAPTER)
    box.write("s.py", SCORER)
    write_items(box, map(item, range(items)))
    write_goal(box, settings)
    return box


def clone_of(box, name="elsewhere"):
    """In a folder of its own, so that `../private` leads nowhere."""
    clone = Sandbox(box.root.parent / name / "clone")
    clone.git("clone", "-q", "--no-local", box.root, ".")
    return clone


def marked_places(box):
    """The files and the Git objects that hold the mark."""
    line = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.run(line, cwd=box.root, capture_output=True, check=True).stdout
    assert objects
    found = box.files() | {"Git's objects": objects}
    return [place for place, data in found.items() if MARK.encode() in data]
