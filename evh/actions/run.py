"""Measuring arms: calling each one's adapter on the dataset, and storing what it answers."""

import time
from collections.abc import Sequence

import msgspec

from evh.actions import measuring
from evh.evidence.rounds import round_to_write_in
from evh.evidence.selection import current_runs
from evh.project import loading
from evh.project.instruments import Instruments
from evh.project.scorers import Scorers
from evh.records.rows import Call, Gap, InputRow
from evh.scoring.path import Scoring


def run_arms(
    scoring: Scoring, names: Sequence[str], round_name: str | None, *, again: bool
) -> None:
    project, goal = scoring.project, scoring.goal
    ledger, redactor = project.store.ledger(goal.name).sound(), project.redactor(goal)
    chosen = round_to_write_in(ledger, round_name)
    dataset = project.dataset(goal, chosen.dataset if chosen else None)
    current = current_runs(ledger, dataset.name)
    for name in names or goal.arms:
        state = Instruments(project, goal).of(name)
        if not again and name in current and not state.changes_since(current[name].record):
            continue
        assert state.code
        adapter = loading.load(state.code, project.root, sealed=False)
        rows = []
        for item in dataset:
            began = time.perf_counter()
            try:
                answer = adapter.run(InputRow(item.id, item.input), goal.arms[name].config)
                output, error = msgspec.json.decode(msgspec.json.encode(answer)), None
            except Exception as failure:
                output, error = msgspec.UNSET, Gap("adapter_error", loading.describe(failure))
            call = Call(seconds=round(time.perf_counter() - began, 4))
            rows.append(measuring.output_row(dataset, redactor, item.id, output, error, call))
        outputs, source = measuring.output_blobs(rows), Scorers(project.tree, goal).for_arm(name)
        record, blobs = measuring.run_record(
            rows,
            measuring.input_blobs(dataset, redactor, rows),
            outputs,
            scoring.score(source, dataset, name, outputs, len(rows))
            if source
            else scoring.unevaluated(dataset, outputs, measuring.NO_SCORER),
            goal=goal.name,
            **measuring.round_fields(chosen),
            arm=name,
            role="result",
            dataset=dataset.name,
            config=state.config,
            instrument=state.instrument,
        )
        project.store.add(project.store.draft(record, blobs))
