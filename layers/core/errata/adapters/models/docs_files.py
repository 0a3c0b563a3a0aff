"""Finds and decodes the documents in a folder."""

import logging
import os
import re
import stat
import unicodedata
from pathlib import Path
from typing import NamedTuple

import chardet

MARKDOWN = (".md", ".markdown", ".mdx")
SUFFIXES = (*MARKDOWN, ".txt", ".text", ".rst")
MAX_BYTES = 20_000_000
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,20}m")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ufeff]")

logger = logging.getLogger(__name__)


class Found(NamedTuple):
    path: Path
    stamp: tuple[int, int, int]  # changes whenever the content does


def list_documents(folder: Path) -> dict[str, Found]:
    """By name relative to the folder. Hidden entries are passed over, and links to folders are not followed."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        for file in files:
            if file.startswith((".", "~$")) or not file.lower().endswith(SUFFIXES):
                continue
            path = Path(parent, file)
            try:
                status = path.stat()
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="backslashreplace")
                found[name] = Found(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return dict(sorted(found.items()))


def read_document(path: Path) -> str:
    """Raises OSError, or ValueError for a file that is not text."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 1_000_000} MB")
    text = _COLOUR_CODE.sub("", _decode(data, path).rstrip("\0")).replace("\xa0", " ")
    text, controls = _NOT_TEXT.subn("", text)
    if controls > 2 + len(text) / 100:
        raise ValueError("it is not text")
    return unicodedata.normalize("NFC", "\n".join(text.replace("\r\r\n", "\n").splitlines()))


def _decode(data: bytes, path: Path) -> str:
    guess = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=MAX_BYTES, prefer_superset=True)
    encoding = guess["encoding"] or "utf-8"
    if not (data.isascii() or encoding.lower().startswith("utf")):
        logger.warning("%s is not UTF-8 and was read as %s. If letters look wrong, save it as UTF-8.", path, encoding)
    return data.decode(encoding, "replace" if encoding == "utf-8" else "strict")
