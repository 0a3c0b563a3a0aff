import pytest

from errata.language.eligibility import why_not_cacheable
from errata.language.personal_data import has_personal_data
from tests.support.labelled import labelled


@pytest.mark.parametrize(
    ("question", "answer", "reason"),
    [
        ("How do I reset my password?", "Open Settings, then write to support@acme.com.", None),
        ("Hi, how do I pair the speaker?", "Hold the button.", None),
        ("How do I install the latest firmware?", "Use the app.", None),
        ("Thanks a lot!", "You're welcome.", "small_talk"),
        ("What is the latest firmware?", "4.2", "about_now"),
        ("Which plans are offered?", "As of today, two.", "about_now"),
        ("Where is my order?", "I cannot see it.", "own_records"),
        ("Any update on the lamp?", "Your order has shipped.", "own_records"),
        ("Who handles refunds?", "Write to jane.doe@acme.com.", "personal_data"),
        ("Tell me a joke", "No.", "wants_variety"),
    ],
)
def test_the_reason_names_the_kind(question, answer, reason):
    assert why_not_cacheable(question, answer) == reason


@pytest.mark.parametrize(("name", "cached", "refused"), [("tuning", 3, 9), ("held_out", 9, 2)])
def test_errors_on_labelled_questions_do_not_grow(name, cached, refused):
    groups = labelled(f"cacheable_{name}.txt")
    assert sum(not why_not_cacheable(question, "") for question in groups["not cacheable"]) <= cached
    assert sum(bool(why_not_cacheable(question, "")) for question in groups["cacheable"]) <= refused


@pytest.mark.parametrize(
    "text",
    [
        "SELECT * FROM users WHERE email = 'ann.lee@example.org'",
        "ａｎｎ＠ｅｘａｍｐｌｅ．ｏｒｇ",
        "card 4111-1111-1111-1111",
        "IBAN GB82 WEST 1234 5698 7654 32",
        "ring +1 (415) 555-0132",
        "SSN 078-05-1120",
        "-----BEGIN RSA PRIVATE KEY-----",
        "Authorization: Bearer 0a1b2c3d4e5f6a7b8c9d",
        '{"password": "hunter2!"}',
        "mysql://app:opensesame@localhost/shop",
        "My name is Ann",
    ],
)
def test_identifiers_and_secrets_are_personal(text):
    assert has_personal_data(text)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT email, phone, password, date_of_birth FROM users WHERE created > '2024-01-31 10:00:00' LIMIT 1000",
        "UPDATE users SET password = :password, token = $1 WHERE email LIKE '%@acme.com'",
        "git clone git@github.com:acme/app.git && npm i left-pad@1.3.0",
        "export API_KEY=<your-key-1>",
        "token = os.environ['TOKEN_2']",
        "The password is case-sensitive.",
        "Call 1-800-555-0199.",
        "4111 1111 1111 1112 fails the checksum; pi is 3.141592653589793; 1700000000000 is a timestamp",
        "550e8400-e29b-41d4-a716-446655440000 at 192.168.100.1",
    ],
)
def test_labels_placeholders_and_other_numbers_are_not(text):
    assert not has_personal_data(text)


@pytest.mark.parametrize(
    "unit", ["a", "1", "1 ", "a.", "a-", "a@", " ", "my ", "is it ", "sk-", "eyJ", "://a:", "ha", "you are ", "x that "]
)
def test_the_longest_texts_are_judged(unit):
    """A pattern that backtracked without bound would never get to the end of these."""
    text = unit * (50_000 // len(unit))
    assert why_not_cacheable(f"{text} today?", f"{text} ann@example.org") == "personal_data"
    assert why_not_cacheable(f"{text} is Slack slow today?", text) in ("about_now", "personal_data")
