"""A data file as a stream of text, which can be read more than once."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from acegit.errors import InputError
from acegit.text import LARGEST_DATA, encoding_of, refuse_if_larger

_CHUNK = 2**20
_GZIP = b"\x1f\x8b"


class DataFile(NamedTuple):
    content: Path | bytes
    """Bytes for a pipe, which can be read only once."""
    name: str
    encoding: str | None = None
    read_whole: bool = True
    """False if reading stops after some samples. The file may then have any size."""

    def open(self) -> BinaryIO:
        content = self.content
        try:
            return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")
        except OSError as error:
            raise unreadable(self.name, error) from error

    def starts_with(self, mark: bytes) -> bool:
        with self.open() as stream:
            return stream.read(len(mark)) == mark

    def refuse_if_too_large(self, unpacked_size: int) -> None:
        if self.read_whole:
            refuse_if_larger(unpacked_size, LARGEST_DATA, f"{self.name} (unpacked)")

    def start(self) -> str:
        """Return about the first million characters."""
        return next(self.chunks(), "")

    def chunks(self) -> Iterator[str]:
        """Yield the text in pieces, with `\\n` for every kind of line end."""
        chunks = self._decoded()
        first = next(chunks, "").removeprefix("\ufeff")
        if "\0" in first[:100]:
            cause = "this is binary, or UTF-16 without a mark; save it as UTF-8"
            raise InputError(self.name, 1, cause)
        if first.startswith("```"):
            # Pasted from a chat. The empty line keeps the line numbers right.
            fenced = first.partition("\n")[2] + "".join(chunks)
            first = "\n" + fenced.rstrip().removesuffix("```")
        yield first
        yield from chunks

    def lines(self) -> Iterator[str]:
        parts: list[str] = []
        for chunk in self.chunks():
            for part in io.StringIO(chunk):
                parts.append(part)
                if part.endswith("\n"):
                    yield "".join(parts)
                    parts.clear()
        if parts:
            yield "".join(parts)

    def _decoded(self) -> Iterator[str]:
        blocks = self._blocks()
        block = next(blocks, b"")
        encoding = self.encoding or encoding_of(block)
        decoder = io.IncrementalNewlineDecoder(self._decoder(encoding, block), translate=True)
        # A log that is being written may end in half a character.
        is_log = block.startswith(b"{") and not self.encoding
        line = 1
        while block:
            following = next(blocks, b"")
            try:
                text = decoder.decode(block, final=not following and not is_log)
            except UnicodeError as error:
                line += block.count(b"\n", 0, getattr(error, "start", 0))
                cause = f"this is not {encoding} text; save it as UTF-8"
                raise InputError(self.name, line, cause) from None
            yield text
            line += text.count("\n")
            block = following

    def _decoder(self, encoding: str, start: bytes) -> codecs.IncrementalDecoder:
        try:
            "".encode(encoding)  # Unlike `lookup`, this refuses codecs such as `hex`.
        except (LookupError, UnicodeError):
            raise InputError(self.name, None, f"there is no encoding called {encoding}") from None
        name = codecs.lookup(encoding).name
        if name in ("utf-16", "utf-32") and encoding_of(start) != name:
            name += "-le"  # These two decoders need a byte order mark.
        return codecs.getincrementaldecoder(name)()

    def _blocks(self) -> Iterator[bytes]:
        is_packed = self.starts_with(_GZIP)
        size = 0
        try:
            with self.open() as raw, gzip.open(raw) if is_packed else raw as file:
                while block := file.read(_CHUNK):
                    size += len(block)
                    if is_packed:
                        # Even with a limit, since one endless line would fill the memory.
                        refuse_if_larger(size, LARGEST_DATA, f"{self.name} (unpacked)")
                    yield block
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise InputError(self.name, None, "this gzip file is damaged or cut off") from None
        except OSError as error:
            raise unreadable(self.name, error) from error


def unreadable(name: str, error: OSError) -> InputError:
    return InputError(name, None, (error.strerror or "it cannot be read").lower())
