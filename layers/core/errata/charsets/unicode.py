"""Recognises UTF-8, UTF-16 and UTF-32."""

import codecs

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_SAMPLE_BYTES = 4096


def marked_unicode(data: bytes) -> str | None:
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)


def unmarked_unicode(data: bytes) -> str | None:
    """None for text in a legacy code page."""
    sample = data[:_SAMPLE_BYTES]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 20 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    # Legacy text is seldom valid UTF-8 by chance, so mostly valid means UTF-8 with a fault.
    return "utf-8" if damaged <= (len(text) - len(text.encode("ascii", "ignore"))) / 3 else None
