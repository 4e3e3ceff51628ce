"""Parquet files, read a few rows at a time, and only in the wanted columns."""

from collections.abc import Iterator
from typing import IO

from longreach.core.errors import require
from longreach.sources.limits import MB, check_rows, parsing
from longreach.sources.tables.rows import Row, Wanted


def parquet_rows(stream: IO[bytes], wanted: Wanted) -> Iterator[Row]:
    parquet = require("pyarrow.parquet", "parquet")
    with parsing(wanted.file, "a Parquet file"):
        table = parquet.ParquetFile(stream, buffer_size=MB, pre_buffer=False)
        headers = table.schema_arrow.names
        if not wanted.is_header(headers):
            raise wanted.missing(wanted.file, headers)
        if wanted.whole:
            check_rows(wanted.file, table.metadata.num_rows)
        batches = table.iter_batches(64, columns=list(wanted.match(headers).values()), use_threads=False)
        records = (record for batch in batches for record in batch.to_pylist())
        for number, record in enumerate(records, 1):
            yield wanted.row(number, record, "row")
