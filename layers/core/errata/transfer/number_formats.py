"""A worksheet's numbers and dates as text, close to how the sheet shows them."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

_TOKEN = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^][-]*+)[^][]*+\]|\[[^][]*+\]|[_*].|([0#?][0#?,]*(?:\.[0#?]+)?)|(.)', re.DOTALL
)
_FRACTION = re.compile(r"\?/(\?+|\d+)")
_ANY_FLOAT = Context(prec=400, rounding=ROUND_HALF_UP)


def as_text(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format)
    # Excel shows a date in the reader's own order of day and month, which the file does not record.
    if isinstance(value, datetime):
        clock = "" if value.time() == time() else f" {_clock(value.hour, value.minute, value.second, 'hh')}"
        return value.date().isoformat() + clock
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, time):
        return _clock(value.hour, value.minute, value.second, number_format)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return _clock(minutes // 60, minutes % 60, seconds, number_format)
    return str(value)


def _clock(hours: int, minutes: int, seconds: int, number_format: str) -> str:
    pattern, half = number_format.lower(), ""
    if "am/pm" in pattern:
        hours, half = hours % 12 or 12, " AM" if hours < 12 else " PM"
    rest = f":{seconds:02}" if seconds or "ss" in pattern else ""
    return f"{hours:0{2 if 'hh' in pattern else 1}}:{minutes:02}{rest}{half}"


def _number(value: int | float, number_format: str) -> str:
    exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")  # a spreadsheet keeps 15 digits
    pattern = number_format.split(";")[0]
    if not exact.is_finite():
        return str(value)
    if fraction := _FRACTION.search(pattern):
        return _fraction(exact, int(fraction[1].replace("?", "9")) or 1)
    tokens = _TOKEN.findall(pattern)
    digits = [token[3] for token in tokens if token[3]]
    if not digits or re.search("[Ee][+-]", pattern) or (len(digits) > 1 and exact != exact.to_integral_value()):
        return f"{exact:f}"
    size = abs(exact) * (100 if any(token[4] == "%" for token in tokens) else 1)
    groups = _grouped(size, digits) if len(digits) > 1 else [_rounded(size, digits[0])]
    text = "".join(groups.pop(0) if token[3] else "".join(token) for token in tokens).strip()
    return f"-{text}" if exact < 0 else text


def _rounded(size: Decimal, digits: str) -> str:
    whole, _, decimals = digits.partition(".")
    rounded = _ANY_FLOAT.quantize(size, Decimal(1).scaleb(-min(len(decimals), 30)))
    before, _, after = f"{rounded:{',' if ',' in whole else ''}f}".partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return before.zfill(whole.count("0")) + (f".{after}" if after else "")


def _grouped(size: Decimal, digits: list[str]) -> list[str]:
    """For patterns such as a phone number's: (000) 000-0000."""
    text = f"{int(size)}".zfill("".join(digits).count("0"))
    groups = []
    for group in reversed(digits[1:]):
        groups.append(text[-len(group) :])
        text = text[: -len(group)]
    return [text, *reversed(groups)]


def _fraction(exact: Decimal, largest_denominator: int) -> str:
    whole, part = divmod(abs(Fraction(exact)).limit_denominator(largest_denominator), 1)
    return "-" * (exact < 0) + (" ".join(str(piece) for piece in (whole, part) if piece) or "0")
