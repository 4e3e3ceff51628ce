"""The one reader of users' tables: CSV, TSV, JSON Lines, JSON, Excel and Parquet, as people save them."""

from longreach.sources.tables.delimited import guarded
from longreach.sources.tables.reading import SUFFIXES, iter_rows, read_table
from longreach.sources.tables.rows import Row

__all__ = ["SUFFIXES", "Row", "guarded", "iter_rows", "read_table"]
