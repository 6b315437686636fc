"""Forgotten items in a goal's numbers: old scores keep them, though their rows are gone."""

from collections.abc import Iterable, Mapping

from evh.analysis.arm_scores import ArmScores
from evh.records.erasures import Erasure
from evh.records.rows import OutputHead, ScoreRow
from evh.records.runs import Reference, Run, Scored
from evh.records.score_values import without_items
from evh.store.entry import Entry
from evh.store.ledger import Ledger


class ForgottenItems:
    def __init__(self, ledger: Ledger) -> None:
        erasures = [each.record for each in ledger.of(Erasure)][::-1]  # The earliest stands.
        self._items = {item.key: item for each in erasures for item in each.items}
        self._since = {item.id: each.at for each in erasures for item in each.items}

    def among(self, inputs: Mapping[str, str]) -> set[str]:
        """`inputs` has each item's input digest."""
        return {item for item, digest in self._items if inputs.get(item) == digest}

    def outside(self, inputs: Mapping[str, str]) -> set[str]:
        """Those that the goal's `where` left out."""
        return {item for item in self.among(inputs) if self._items[item, inputs[item]].outside}

    def added_to(self, reference: Reference, inputs: Mapping[str, str]) -> Reference:
        """The digest of a pass's expected values, as it was while the dataset had these items."""
        own = (self._items[item, inputs[item]].labels_digest for item in self.among(inputs))
        total = sum(int(each, 16) for each in (reference.digest, *own) if each)
        return Reference(name=reference.name, digest=f"{total % 2**64:016x}")

    def other_scores(
        self, run: Entry[Run], scored: Entry[Scored], reference: Reference
    ) -> list[bytes] | None:
        """The stored scores of the items that are left, if that is their reference."""
        heads = run.head_rows("outputs", OutputHead) if self._items else ()
        inputs = {head.id: head.input_digest for head in heads}
        if not (gone := self.among(inputs)):
            return None
        had = {r.id: inputs[r.id] for r in scored.head_rows("scores", ScoreRow) if r.id in gone}
        if self.added_to(reference, had) != scored.record.reference:
            return None
        return without_items(scored.heads("scores"), gone)

    def groups(self, field: str, of_others: Mapping[str, str]) -> dict[str, str]:
        """Each one's cluster or group, by way of an item that shared it."""
        beside = {e.id: e.groups[field] for e in self._items.values() if field in e.groups}
        found = {}
        for item in beside.keys() - of_others.keys():
            way = [item]
            while way[-1] not in of_others and beside.get(way[-1], way[-1]) not in way:
                way.append(beside[way[-1]])
            found[item] = of_others.get(way[-1], f"with {way[-1]}")
        return found

    def not_scored_since(self, arms: Iterable[ArmScores]) -> set[str]:
        """Those that a later pass lacks. That is no gap, so no arm beside it counts them."""
        passes = [one for arm in arms for one in arm.passes] if self._items else []
        return {
            item
            for item, since in self._since.items()
            if any(item not in one.inputs and one.scored.record.at >= since for one in passes)
            # Another item may have taken the id.
            if all((item, one.inputs[item]) in self._items for one in passes if item in one.inputs)
        }
