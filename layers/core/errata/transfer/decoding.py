"""Turns a file's bytes into text, or says why they cannot be."""

from errata.charsets.unicode import marked_unicode, unmarked_unicode
from errata.errors import Invalid
from errata.transfer.code_pages import detect_code_page
from errata.transfer.options import ambiguous_encoding
from errata.transfer.rows import shown


def decode(data: bytes, encoding: str | None, notes: list[str]) -> tuple[str, str]:
    """The text, and the encoding that gave it. A byte order mark outranks the encoding that was asked for."""
    if not (chosen := marked_unicode(data) or encoding or unmarked_unicode(data)):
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
