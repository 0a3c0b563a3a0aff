"""Turns a file's bytes into text, or says why they cannot be."""

import codecs

from errata.errors import Invalid
from errata.transfer.code_pages import detect_code_page
from errata.transfer.options import ambiguous_encoding
from errata.transfer.rows import shown

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_SAMPLE_BYTES = 4096


def decode(data: bytes, encoding: str | None, notes: list[str]) -> tuple[str, str]:
    """The text, and the encoding that gave it. A byte order mark outranks the encoding that was asked for."""
    marked = next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)
    if not (chosen := marked or encoding or _unmarked_unicode(data)):
        chosen = detect_code_page(data)
        notes.append(f"The file is not UTF-8, and was read as {chosen}; if letters look wrong, give --encoding.")
    try:
        text = data.decode(chosen)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(chosen, "replace").count("\n") + 1
        raise ambiguous_encoding(
            f"Line {line} is not valid {chosen} (byte 0x{data[error.start]:02X}): the file is cut off, mixes "
            "encodings or has another one. Save it as UTF-8, or name its encoding with --encoding."
        ) from None
    except (LookupError, ValueError):
        raise Invalid(f'encoding: "{shown(chosen, 40)}" is unknown; try windows-1252, shift_jis or the like.') from None
    # DOS programs end a file with Ctrl-Z.
    return text.lstrip("\ufeff").removesuffix("\x1a"), chosen


def _unmarked_unicode(data: bytes) -> str | None:
    sample = data[:_SAMPLE_BYTES]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 20 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    # Legacy text is seldom valid UTF-8 by chance, so mostly valid means UTF-8 with a fault.
    return "utf-8" if damaged <= (len(text) - len(text.encode("ascii", "ignore"))) / 3 else None
