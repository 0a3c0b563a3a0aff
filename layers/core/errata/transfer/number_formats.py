"""A worksheet's numbers and dates as the sheet shows them."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from openpyxl.styles.numbers import BUILTIN_FORMATS
from xlfmt import format_value

# A spreadsheet shows these in its user's own order of day and month, which the file does not record.
_LOCAL_DATES = (BUILTIN_FORMATS[14], BUILTIN_FORMATS[22])
# Nor are the names of months and days known in any language but English, whose codes end in 09.
_OTHER_LANGUAGE = re.compile(r"\[\$-(?!en-|[0-9a-f]{1,6}09\])", re.IGNORECASE)


def as_text(value: object, number_format: str) -> str:
    """The plain value, where the file does not tell how it is shown."""
    if isinstance(value, date) and (number_format in _LOCAL_DATES or _OTHER_LANGUAGE.search(number_format)):
        return plain(value)
    # How many digits General shows depends on the column's width.
    if number_format.lower() in ("", "general", "@"):
        return plain(value)
    try:
        number = value / timedelta(days=1) if isinstance(value, timedelta) else value
        return " ".join(format_value(number, number_format).split())
    except (ArithmeticError, LookupError, ValueError):
        return plain(value)


def plain(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{Decimal(f'{value:.15g}'):f}"  # a spreadsheet keeps 15 digits
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    return str(value)
