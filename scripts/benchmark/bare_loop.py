"""The yardstick of a re-score: one process that decodes, scores, hashes and writes."""

import re
import sys
from pathlib import Path

import msgspec
from blake3 import blake3

ANSWER = re.compile(r"answer is (\d+)")

decode, encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode
items = {}
with Path("data/datasets/bench.jsonl").open("rb") as file:
    for line in file:
        item = decode(line)
        items[item["id"]] = item
rows = []
for blob in sorted(Path("data/runs/bench/blobs").glob("*.outputs*")):
    data = blob.read_bytes()
    blake3(data).hexdigest()
    for line in data.splitlines():
        row = decode(line)
        item = items[row["id"]]
        if blake3(encode(item["input"])).hexdigest(8) != row["input_digest"]:
            sys.exit("an input has changed")
        found = ANSWER.search(row["output"])
        correct = bool(found) and found[1] == item["expected"]
        rows.append(encode({"id": row["id"], "measures": {"correct": int(correct)}}))
scores = b"\n".join(rows)
Path("bare-scores.jsonl").write_bytes(scores)
print(blake3(scores).hexdigest())
