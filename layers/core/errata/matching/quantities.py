"""Finds the numbers in a question, so that "two hours", "2 h" and "120 minutes" compare equal."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal


def _numbered(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * place for place, word in enumerate(words.split())}


def _units(dimension: str, sizes: dict[str, str]) -> dict[str, tuple[str, Decimal]]:
    return {
        form: (dimension, Decimal(size))
        for names, size in sizes.items()
        for name in names.split()
        for form in ([name, name + "s"] if len(name) > 1 else [name])
    }


_SMALL = (
    _numbered("zero one two three four five six seven eight nine ten eleven twelve", 0)
    | _numbered("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 13)
    | _numbered("first second third fourth fifth sixth seventh eighth ninth tenth", 1)
    | {"once": 1, "twice": 2}
)
_TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_MULTIPLES = {"dozen": 12, "hundred": 100, "k": 1000, "thousand": 1000, "lakh": 10**5, "million": 10**6}
_OFTEN_NOT_NUMBERS = frozenset({"one", "first", "second", "once"})
_UNITS = (
    _units("time", {"ms millisecond": ".001", "s sec second": "1", "min minute": "60", "h hr hour": "3600"})
    | _units("time", {"day": "86400", "wk week": "604800", "mo month": "2628000", "yr year": "31536000"})
    | _units("mass", {"mcg μg microgram": ".000001", "mg milligram": ".001", "g gram": "1", "kg kilo kilogram": "1000"})
    | _units("mass", {"oz ounce": "28.35", "lb": "453.6"})
    | _units("length", {"mm millimetre millimeter": ".001", "cm centimetre centimeter": ".01", "m metre meter": "1"})
    | _units("length", {"km kilometre kilometer": "1000", "ft foot feet": ".3048", "mile": "1609"})
    | _units("volume", {"ml millilitre milliliter": ".001", "l litre liter": "1"})
    | _units("data", {"kb kilobyte": "1e3", "mb megabyte": "1e6", "gb gigabyte": "1e9", "tb terabyte": "1e12"})
    | _units("power", {"mW milliwatt": ".001", "w watt": "1", "kw kilowatt": "1e3", "MW megawatt": "1e6"})
    | _units("frequency", {"hz hertz": "1", "khz": "1e3", "mhz": "1e6", "ghz": "1e9"})
)
_DIGITS = re.compile(r"[-.]?\d")
_PLAIN = re.compile(r"-?\d{0,15}\.?\d{1,9}")
_GROUPING = re.compile(r",(?=\d{3}(?!\d))")
_TIME_OF_DAY = re.compile(r"(\d{1,2})(?::(\d\d))?")


@dataclass(frozen=True)
class Quantity:
    text: str
    value: Decimal | str  # a string for versions, addresses and times
    measure: tuple[str, Decimal] | None = None  # its dimension, and its size in that dimension's base unit
    certain: bool = True

    def equals(self, other: "Quantity") -> bool:
        if self.measure and other.measure and self.measure[0] == other.measure[0]:
            return self.measure == other.measure
        return self.value == other.value


def quantities(tokens: Sequence[str]) -> Iterator[Quantity]:
    padded = [*tokens, "", ""]
    start = 0
    while start < len(tokens):
        end, value = _value(padded, start)
        if value is not None:
            yield _quantity(" ".join(tokens[start:end]), value, padded[end], padded[end + 1])
        start = end + (value is not None and padded[end] in _UNITS)


def same_unit(first: str, second: str) -> bool:
    return first in _UNITS and _UNITS[first] == _UNITS.get(second)


def _value(tokens: Sequence[str], start: int) -> tuple[int, Decimal | str | None]:
    """Where the number at `start` ends, and its value; None if there is no number."""
    token, end = tokens[start], start + 1
    if _DIGITS.match(token):
        token = _GROUPING.sub("", token)
        if not _PLAIN.fullmatch(token):
            return end, token
        value = Decimal(token)
    elif token in _TENS and 0 < _SMALL.get(tokens[end], 0) < 10 and tokens[end] != "second":
        value, end = Decimal(_TENS[token] + _SMALL[tokens[end]]), end + 1
    elif (number := _SMALL.get(token, _TENS.get(token))) is not None:
        value = Decimal(number)
    else:
        return end, None
    while tokens[end] in _MULTIPLES:
        value, end = value * _MULTIPLES[tokens[end]], end + 1
    return end, value


def _quantity(text: str, value: Decimal | str, following: str, after_that: str) -> Quantity:
    if following == "-":
        following = after_that
    if (clock := _TIME_OF_DAY.fullmatch(str(value))) and (clock[2] or following in ("am", "pm")):
        return _time_of_day(text, int(clock[1]), int(clock[2] or 0), following)
    if isinstance(value, Decimal) and following in _UNITS:
        dimension, size = _UNITS[following]
        return Quantity(f"{text} {following}", value, (dimension, value * size))
    # Version 3.10 is not version 3.1.
    is_version = re.fullmatch(r"\d+\.[1-9]0", text)
    return Quantity(text, text if is_version else value, certain=text not in _OFTEN_NOT_NUMBERS)


def _time_of_day(text: str, hour: int, minute: int, half: str) -> Quantity:
    value = f"{hour}:{minute:02}" if minute else Decimal(hour)
    if half in ("am", "pm"):
        text, hour = f"{text} {half}", hour % 12 + (12 if half == "pm" else 0)
    return Quantity(text, value, ("clock", Decimal(hour * 60 + minute)))
