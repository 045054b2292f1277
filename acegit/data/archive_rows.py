"""The rows of files that are no text: Parquet, and the zipped logs of Inspect."""

import zipfile
import zlib
from collections.abc import Collection, Iterator

from acegit.data.data_file import DataFile
from acegit.data.json_rows import json_rows
from acegit.data.rows import DataRow, memory_rows
from acegit.errors import InputError
from acegit.text import LARGEST_DATA, one_line, refuse_if_larger

_BATCH = 256
_NO_LOG = "this is a workbook or an archive; save it as CSV"


def parquet_rows(file: DataFile, known: Collection[str]) -> Iterator[DataRow]:
    """Yield a Parquet file's rows. A row's line is its number."""
    return memory_rows(_parquet_items(file), file.name, known)


def _parquet_items(file: DataFile) -> Iterator[object]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        cause = "reading Parquet needs an extra: pip install 'acegit[parquet]'"
        raise InputError(file.name, None, cause) from None
    size = 0
    try:
        with file.open() as stream:
            for batch in parquet.ParquetFile(stream).iter_batches(_BATCH):
                size += batch.nbytes
                file.refuse_if_too_large(size)
                yield from batch.to_pylist()
    except (ArrowException, OSError, ValueError) as error:
        cause = f"this Parquet file cannot be read: {one_line(str(error), 200)}"
        raise InputError(file.name, None, cause) from None


def inspect_rows(file: DataFile, known: Collection[str]) -> Iterator[DataRow]:
    """Yield the samples of an `.eval` log. A row's line is its number."""
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            # A sample that was run again is in the archive twice, and the last one counts.
            members = {member.filename: member for member in archive.infolist()}
            if not members.keys() & {"header.json", "_journal/start.json"}:
                raise InputError(file.name, None, _NO_LOG)
            samples = [one for name, one in members.items() if name.startswith("samples/")]
            file.refuse_if_too_large(sum(member.file_size for member in samples))
            for number, member in enumerate(samples, 1):
                name = f"{file.name} ({one_line(member.filename, 60)})"
                refuse_if_larger(member.file_size, LARGEST_DATA, name)
                inner = DataFile(archive.read(member), name)
                for row in json_rows(inner, known, lambda notice: None):
                    yield row._replace(line=number)
    except NotImplementedError:
        cause = (
            "this log is compressed in a way that needs Python 3.14; "
            "convert it with `inspect log convert --to json`"
        )
        raise InputError(file.name, None, cause) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError):
        raise InputError(file.name, None, f"{_NO_LOG}, or mend it: it cannot be opened") from None
