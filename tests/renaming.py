"""Renaming arms and goals in a sandbox, as a person would."""

import json

from arms import AXIS

SYSTEM = """
    def run(item, config):
        with open("calls.log", "a") as log:
            log.write(item.id + "\\n")
        return "yes" if int(item.id[1:]) < config["right"] else "no"
"""


def set_arms(box, goal="g", **arms):
    """Each arm is how many of the ten items it has right, or that and its `was`."""
    file = box.root / f"data/goals/{goal}.toml"
    text = file.read_text().partition("[arms.")[0]
    for name, arm in arms.items():
        right, was = arm if isinstance(arm, tuple) else (arm, None)
        text += f'[arms.{name}]\nadapter = "system.py"\nconfig = {{ right = {right} }}\n'
        text += f"was = {json.dumps(was)}\n" if was else ""
    file.write_text(text)


def measured(box, **arms):
    """The goal g, with these arms run and committed."""
    box.write("system.py", SYSTEM)
    box.write(".gitignore", "calls.log\n")
    box.goal(10, AXIS)
    set_arms(box, **arms)
    box.evh("run")
    (box.root / "calls.log").unlink()
    box.commit()
    return box


def rename_goal(box, old, new):
    file = box.root / f"data/goals/{old}.toml"
    text = file.read_text()
    rest = text.partition("\n")[2] if text.startswith("was") else text
    box.write(f"data/goals/{new}.toml", f'was = "{old}"\n{rest}')
    file.unlink()


def delete_was(box):
    for file in box.root.glob("data/goals/*.toml"):
        lines = file.read_text().splitlines(keepends=True)
        file.write_text("".join(line for line in lines if not line.startswith("was = ")))


def rename_records(box):
    return list(box.files("data/choices/*/rename-*.json"))
