"""Reading and writing the user's files."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from errata.client import ApiError
from errata.errors import ErrataError

STANDARD_STREAM = Path("-")


@contextmanager
def plain_errors(path: Path) -> Iterator[None]:
    """A fault in the user's file is reported as the server would report it, in JSON too."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ApiError(400, "file_error", f"{click.format_filename(path)}: {error.strerror or error}.") from error
    except ErrataError as error:
        raise ApiError(error.status, error.code, error.message) from error


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """The file appears complete or not at all, and only its owner can read it."""
    with plain_errors(path):
        if path == STANDARD_STREAM:
            yield sys.stdout.buffer
        elif path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
        else:
            with _replacing(path.resolve()) as file:
                yield file


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".errata-", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
