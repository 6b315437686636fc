"""Giving labels in a sandbox, as `evh review` does."""

from evh.actions.label import LabelOptions, add_labels
from evh.analysis.labels import sample_order
from evh.analysis.leaderboard import leaderboard_of
from evh.analysis.reader import Reader
from evh.project.project import Project
from evh.records.labels import Label
from evh.store.labels import current_labels


def calls_of(box, arm, goal="g"):
    project = Project.open(box.root)
    return leaderboard_of(Reader(project, project.goal(goal))).arms[arm].passes[0].calls


def store(box, labels, goal="g", **options):
    project = Project.open(box.root)
    return add_labels(project, project.goal(goal), labels, LabelOptions(**options))


def label(box, arm, values, *, measure="correct", goal="g", who="Ada", commit=False, **fields):
    """`values` has a label for each of some items."""
    calls = calls_of(box, arm, goal)
    labels = [
        Label(
            id=item,
            input_digest=calls.inputs[item],
            output_digest=calls.outputs[item],
            measure=measure,
            value=value,
            **fields,
        )
        for item, value in values.items()
    ]
    return store(box, labels, goal, who=who, commit=commit)


def label_sample(box, arm, count, truth, *, skip=(), goal="g", **options):
    """Label the first outputs of the random sample. `truth` takes an item's number."""
    drawn = sample_order(calls_of(box, arm, goal).outputs)[:count]
    values = {item: truth(int(item[1:])) for at, item in enumerate(drawn) if at not in skip}
    label(box, arm, values, goal=goal, random=True, **options)
    return drawn


def stored(box, goal="g"):
    return current_labels(Project.open(box.root).store.ledger(goal), with_notes=True)
