"""Values on a shelf come back as they went in, from memory or from the file."""

import random

from evh.store import shelf
from evh.store.shelf import Shelf, ShelfDict, ShelfList, keyed


def test_lists_and_dicts_that_share_a_shelf_act_as_plain_ones(monkeypatch):
    monkeypatch.setattr(shelf, "IN_MEMORY_BYTES", 500)
    monkeypatch.setattr(shelf, "_READ_AHEAD_BYTES", 120)
    chance, shared = random.Random(0), Shelf()
    pieces, texts, plain_list, plain_dict = ShelfList(bytes, shared), ShelfDict(str, shared), [], {}
    for _ in range(300):
        plain_list.append(chance.randbytes(chance.choice([0, 7, 90, 700])))
        pieces.append(plain_list[-1])
        key = chance.choice("abcdefgh")
        plain_dict[key] = texts[key] = "é\n" * chance.randrange(40)
        assert list(pieces) == plain_list
        assert dict(texts) == plain_dict
        assert list(texts.at(sorted(texts))) == [plain_dict[key] for key in sorted(plain_dict)]
    assert dict(keyed(pieces, {"last": 299})) == keyed(plain_list, {"last": 299})
