"""The bytes of a file or of standard input, unpacked."""

import gzip
import io
import os
import sys
import zlib
from pathlib import Path

from spinney.tables.reading.job import Job
from spinney.tables.reading.limits import check_unpacked
from spinney.tables.safe_text import nearest

_GZIP = b"\x1f\x8b"
_CHUNK = 1 << 22


def load(path: str | os.PathLike[str]) -> bytes:
    if os.fspath(path) == "-":
        return sys.stdin.buffer.read()
    file = Path(path).expanduser()
    if file.is_dir():
        raise IsADirectoryError(f"{str(file)!r} is a folder. Name a table file.")
    try:
        return file.read_bytes()
    except FileNotFoundError:
        raise FileNotFoundError(f"There is no file {str(file)!r}.{_hint(file)}") from None


def _hint(file: Path) -> str:
    try:
        return nearest(file.name, os.listdir(file.parent))
    except OSError:
        return ""


def unpacked(data: bytes, job: Job) -> bytes:
    if not data.startswith(_GZIP):
        return data
    job.dialect.append("gzip")
    packed, result = io.BytesIO(data), io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=packed) as stream:
            while chunk := stream.read(_CHUNK):
                check_unpacked(result.tell() + len(chunk), packed.tell())
                result.write(chunk)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"the gzip file is damaged or cut short ({error}).") from None
    return result.getvalue()
