"""A cell that is far past the limit is refused before it is held in memory."""

import io
import json
import sys
import zipfile

import pytest

from evh.errors import EvhError
from evh.tables import check_texts
from evh.tables.limits import MIB

LOG = '{"version":2,"status":"success","eval":{"task":"t","model":"m"}'
AROUND = {
    "t.csv": ("id,input,output\n1,q,", "\n"),
    "t.jsonl": ('{"id":1,"output":"', '"}\n'),
    "t.json": ('[{"id":1,"output":"', '"}]'),
    "wrapped.json": ('{"data":[{"id":1,"output":"', '"}]}'),
    "log.json": (LOG + ',"samples":[{"id":1,"input":"', '"}]}'),
}


def write_large(file, before, after):
    file.write(before.encode())
    file.writelines(b"x" * 1_000_000 for _ in range(200))
    file.write(after.encode())


def write_archive(path, large, around, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
        with archive.open(large, "w") as file:
            write_large(file, *around)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("name", [*AROUND, "t.xlsx", "t.eval", "t.parquet"])
def test_a_cell_of_200_mb_under_a_cap_of_512(box, name):
    import resource

    path = box.root / name
    if name == "t.xlsx":
        write_archive(path, "xl/sharedStrings.xml", ("<sst><si><t>", "</t></si></sst>"))
    elif name == "t.eval":
        around = ('{"id":1,"input":"', '"}')
        write_archive(path, "samples/1.json", around, **{"header.json": LOG + "}"})
    elif name == "t.parquet":
        import pyarrow.parquet

        table = pyarrow.table({"id": [1], "output": ["x" * 200_000_000]})
        pyarrow.parquet.write_table(table, path)
    else:
        with path.open("wb") as file:
            write_large(file, *AROUND[name])

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB))

    out, err = box.spawn("import", name, "--json", preexec_fn=cap).communicate()
    path.unlink()
    assert json.loads(out)["error"]["code"] == "too-large", err


@pytest.mark.parametrize("shift", range(3))
def test_escapes_neither_end_a_text_nor_hide_its_end(shift):
    def check(*texts):
        check_texts(io.BytesIO(b" " * shift + json.dumps(texts).encode()), "f", limit=3 * MIB)

    check("\\" * MIB, "\\" * MIB)
    with pytest.raises(EvhError, match="larger than 3 MiB"):
        check('"' * 2 * MIB)
