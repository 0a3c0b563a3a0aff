"""Which answers may be kept and served to someone else."""

from errata.eligibility.kinds import is_about_now, is_about_own_records, is_small_talk, wants_variety
from errata.eligibility.personal_data import has_personal_data

__all__ = ["has_personal_data", "why_not_cacheable"]


def why_not_cacheable(question: str, answer: str) -> str | None:
    """The reason as a short code, or None when the answer may be cached."""
    if has_personal_data(question) or has_personal_data(answer):
        return "personal_data"
    if is_small_talk(question):
        return "small_talk"
    if is_about_now(question, answer):
        return "about_now"
    if is_about_own_records(question, answer):
        return "own_records"
    return "wants_variety" if wants_variety(question) else None
