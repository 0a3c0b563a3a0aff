"""Finds and decodes the documents in a folder."""

import codecs
import os
import re
import stat
import unicodedata
from pathlib import Path
from typing import NamedTuple

MARKDOWN = (".md", ".markdown", ".mdx")
SUFFIXES = (*MARKDOWN, ".txt", ".text", ".rst")
MAX_BYTES = 20_000_000
_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "koi8_r", "mac_roman"]
_LEGACY += ["cp932", "euc_jp", "gb18030", "big5", "cp949"]
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,20}m")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ufeff]")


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
    text = _COLOUR_CODE.sub("", _decode(data).rstrip("\0")).replace("\xa0", " ")
    text, controls = _NOT_TEXT.subn("", text)
    if controls > 2 + len(text) / 100:
        raise ValueError("it is not text")
    return unicodedata.normalize("NFC", "\n".join(text.replace("\r\r\n", "\n").splitlines()))


def _decode(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    even, odd = data[::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) / 4 and min(even, odd) < len(data) / 20:
        return data.decode("utf-16-be" if even > odd else "utf-16-le")
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    # Legacy text is hardly ever valid UTF-8 by chance, so mostly valid means UTF-8 with a stray byte.
    if damaged <= (len(text) - len(text.encode("ascii", "ignore"))) / 4:
        return text
    return _decode_legacy(data)


def _decode_legacy(data: bytes) -> str:
    from charset_normalizer import from_bytes

    guesses = from_bytes(data, cp_isolation=_LEGACY)
    best = guesses.best()
    # A few accents in Latin text fit many code pages equally well, and Windows-1252 is by far the most common.
    for guess in guesses:
        if best and "cp1252" in guess.could_be_from_charset and guess.chaos <= best.chaos:
            return str(guess)
    return str(best) if best else data.decode("cp1252")
