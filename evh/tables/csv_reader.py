"""Python's CSV reader, with a limit on a cell's size that is evh's own.

`csv.field_size_limit` is one setting for all who import the module, such as the notebook that
called evh. A second instance of the module has a second limit.
"""

from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING

from evh.tables.limits import MAX_ITEM_BYTES

if TYPE_CHECKING:
    import _csv as csv
else:
    spec = find_spec("_csv")
    csv = module_from_spec(spec)
    spec.loader.exec_module(csv)

csv.field_size_limit(MAX_ITEM_BYTES)
reader, Error = csv.reader, csv.Error
