"""The one reader of users' files: datasets, tables of results and label files."""

from evh.tables.formats import SUFFIXES, read_table
from evh.tables.jsontext import parse_json
from evh.tables.limits import (
    MAX_ITEM_BYTES,
    MAX_LOG_BYTES,
    MAX_LOG_TEXT_BYTES,
    MAX_MEMBER_BYTES,
    MAX_NESTING,
    MAX_WORKBOOK_BYTES,
    check_nesting,
    check_size,
    check_texts,
    check_unpacked,
)
from evh.tables.table import Table, reach
from evh.tables.unicode import composed, each_text, other_forms, spelled_as

__all__ = [
    "MAX_ITEM_BYTES",
    "MAX_LOG_BYTES",
    "MAX_LOG_TEXT_BYTES",
    "MAX_MEMBER_BYTES",
    "MAX_NESTING",
    "MAX_WORKBOOK_BYTES",
    "SUFFIXES",
    "Table",
    "check_nesting",
    "check_size",
    "check_texts",
    "check_unpacked",
    "composed",
    "each_text",
    "other_forms",
    "parse_json",
    "reach",
    "read_table",
    "spelled_as",
]
