"""Finds identifiers and secrets by their shape. Every repetition is bounded, so a long text takes linear time."""

import re

from errata.language.normalise import unicode_form

_EMAIL = re.compile(r"(?<![\w.+-])([\w.+-]{1,64})@(?:[\w-]{1,63}\.){1,8}[a-z]{2,24}\b", re.IGNORECASE)
_ROLE_MAILBOX = re.compile(
    r"support|help|helpdesk|info|sales|contact|hello|billing|admin|security|privacy|legal|press|hr|it|jobs|careers"
    r"|service|orders|returns|feedback|team|office|abuse|no-?reply|git|root|user|you|name|your[._-]?\w{0,10}"
)
_DIGIT_GROUPS = re.compile(r"(?<![\w.-])\d(?:[ -]?\d){12,18}(?![\w-])")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b")
_PHONE = re.compile(
    r"(?<![\w.+-])(?:\+[1-9](?:[ .()-]{0,2}\d){8,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}"
    r"|0[1-9]\d{1,3}[ -]?\d{3,4}[ -]?\d{3,4})(?![\w-]|\.\d)"
)
_BUSINESS_PHONE = re.compile(r"1?8(?:00|33|44|55|66|77|88)\d{7}|(?:0|44)(?:80[08]|3\d\d)\d{6,7}")
_SHAPES = re.compile(
    r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])"  # US social security number
    r"|\b[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]\b"  # UK national insurance number
    r"|-----BEGIN [A-Z ]{0,30}PRIVATE KEY"
    r"|\b(?:AKIA|ASIA)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b|\bAIza[\w-]{35}"
    r"|\b(?:sk|rk|gh[pousr]|github_pat|glpat|xox[abprs]|hf|npm|errata)[_-](?=[\w-]{0,40}\d)[\w-]{16}"
    r"|\beyJ[\w-]{8,500}\.eyJ[\w-]{8}"  # JSON web token
    r"|\b[Bb]earer (?=[\w.~+/-]{0,40}\d)[\w.~+/-]{16}"
)
_SELF_DISCLOSURE = re.compile(
    r"\b(?i:my (?:full |first |last )?name is) [A-Z]|\b(?i:i was born (?:on|in)) (?:\w{1,9} )?\d"
    r"|\b(?i:i live at|my (?:home |postal |billing |shipping )?address is"
    r"|(?:ship|deliver|send) (?:it )?to) \d{1,5} [A-Z]"
    r"|\b(?i:(?:date of birth|dob|birthday|ssn|cvv|cvc|passport|social security|licen[cs]e number|tax id|account number"
    r"|my (?:phone|mobile|cell|number|pin))(?: number| no\.?)?(?: is|:| ?=)? ['\"]?[a-z]{0,3}\d[\d /.-]{2})"
)
_INTRODUCTION = re.compile(r"\b(?:I['’]m|I am|[Tt]his is) [A-Z][a-z]{1,20} [A-Z][a-z]{1,20}(?:,| and| from| here)")
_STATED_SECRET = re.compile(
    r"(?:pass(?:word|wd|phrase|code)|pwd|secret|api[ _-]?key|(?:access|secret)[ _-]key|token)[\"']?"
    r"(?: is:? | ?[:=] ?)[\"'`]?([^\s\"'`,;]{6,200})|://[^\s:/@]{1,64}:([^\s/@]{3,200})@",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"^[<{$%*:\[]|[(\[]|your|example|xxx|\.\.\.|^(?:pass(?:word)?|secret)$", re.IGNORECASE)


def has_personal_data(text: str) -> bool:
    """Values count and their labels do not: `SELECT email FROM users` holds nobody's address."""
    text = unicode_form("NFKC", text)
    return bool(
        _SHAPES.search(text)
        or _SELF_DISCLOSURE.search(text)
        or _INTRODUCTION.search(text)
        or any(not _ROLE_MAILBOX.fullmatch(found[1].lower()) for found in _EMAIL.finditer(text))
        or any(_is_a_card(_digits(found[0])) for found in _DIGIT_GROUPS.finditer(text))
        or any(_is_an_iban(found[0].replace(" ", "")) for found in _IBAN.finditer(text))
        or any(not _BUSINESS_PHONE.fullmatch(_digits(found[0])) for found in _PHONE.finditer(text))
        or any(_is_a_secret(*found.groups()) for found in _STATED_SECRET.finditer(text))
    )


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


def _is_a_card(digits: str) -> bool:
    luhn = sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
    return digits[0] in "23456" and luhn % 10 == 0


def _is_an_iban(text: str) -> bool:
    return int("".join(str(int(character, 36)) for character in text[4:] + text[:4])) % 97 == 1


def _is_a_secret(stated: str | None, in_url: str | None) -> bool:
    value = (stated or in_url or "").rstrip(".?!)")
    # "My password is expired" states no password.
    return not _PLACEHOLDER.search(value) and bool(in_url or re.search(r"[\d!@#$%^&*]", value))
