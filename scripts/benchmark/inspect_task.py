"""The same items and scorer for Inspect, with a mock model that replays the outputs."""

import json
import re
import sys
from pathlib import Path

from inspect_ai import Task
from inspect_ai import eval as evaluate
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, scorer

ANSWER = re.compile(r"answer is (\d+)")


@scorer(metrics=[accuracy()])
def final_answer():
    async def score(state, target):
        found = ANSWER.search(state.output.completion)
        return Score(value=int(bool(found) and found[1] == target.text))

    return score


def replayed(row):
    output = ModelOutput.from_content("mockllm/model", row["output"])
    output.usage = ModelUsage(input_tokens=60, output_tokens=75, total_tokens=135)
    return output


if __name__ == "__main__":
    rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    samples = [Sample(id=row["id"], input=row["input"], target=row["expected"]) for row in rows]
    model = get_model("mockllm/model", custom_outputs=[replayed(row) for row in rows])
    evaluate(
        Task(dataset=samples, scorer=final_answer()), model=model, log_dir="logs", display="none"
    )
