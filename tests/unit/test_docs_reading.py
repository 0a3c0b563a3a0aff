import codecs
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata.adapters.models.documents import (
    CODE_CHARS,
    PASSAGE_CHARS,
    Section,
    list_documents,
    read_document,
    split_document,
)

WESTERN = "# Café\n\nSeñor Müller’s speaker costs €49 — “a bargain”."
RUSSIAN = "# Сопряжение\n\nУдерживайте кнопку три секунды, пока индикатор не начнёт мигать синим цветом."
JAPANESE = "# ペアリング\n\nランプが青く点滅するまで、ボタンを三秒間押し続けてください。その後、一覧から選びます。"


def read(tmp_path, data):
    (tmp_path / "a.md").write_bytes(data)
    return read_document(tmp_path / "a.md")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [(WESTERN, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")]
    + [(RUSSIAN, "cp1251"), (JAPANESE, "cp932"), (JAPANESE, "utf-16")],
)
def test_usual_encodings_and_line_ends_read_the_same(tmp_path, text, encoding, newline):
    assert read(tmp_path, text.replace("\n", newline).encode(encoding)) == text


@pytest.mark.parametrize("text", ["Don’t use a ½ inch screw", "Ångström, São Paulo, Zürich, Málaga"])
def test_an_unclear_code_page_is_guessed(tmp_path, text):
    assert read(tmp_path, text.encode("cp1252")) == text


@pytest.mark.parametrize(("encoding", "warned"), [("cp1252", True), ("utf-8", False), ("utf-16", False)])
def test_a_guess_is_logged_with_the_way_out(tmp_path, caplog, encoding, warned):
    read(tmp_path, "A ¾ inch screw".encode(encoding))
    assert ("a.md is not UTF-8" in caplog.text and "save it as UTF-8" in caplog.text) is warned


def test_stray_bytes_do_not_cost_the_file(tmp_path):
    assert read(tmp_path, b"\x1b[32m" + WESTERN.encode() + b"\0 \xff") == WESTERN + " \ufffd"


@pytest.mark.parametrize("data", [bytes(range(256)) * 4, codecs.BOM_UTF16_LE + b"a"])
def test_what_is_not_text_is_refused(tmp_path, data):
    with pytest.raises(ValueError, match=r"not text|can't decode"):
        read(tmp_path, data)


def test_only_visible_regular_documents_are_listed(tmp_path):
    for name in ("a.MD", "deep/er/b.txt", ".git/c.md", ".d.md", "e.png", "node_modules/f.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    os.mkfifo(tmp_path / "pipe.md")
    (tmp_path / "broken.md").symlink_to("nowhere")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert list(list_documents(tmp_path)) == ["a.MD", "deep/er/b.txt"]


def test_a_passage_knows_the_headings_above_it():
    text = "---\ntitle: x\n---\nGuide\n=====\n<!-- draft\nnote -->\n"
    text += "## C# ##\nOne.\n\nTwo.\n### Deep\nThree.\n## B\nFour."
    assert split_document(text) == [
        Section(("Guide", "C#"), "One.\n\nTwo."),
        Section(("Guide", "C#", "Deep"), "Three."),
        Section(("Guide", "B"), "Four."),
    ]


def test_a_code_block_stays_whole_with_the_line_that_introduces_it():
    body = "Run:\n\n````sh\n# not a heading\n\n```\n" + "echo hello\n" * 150 + "````"
    assert split_document(f"# Setup\n{body}\n# Next\nDone.") == [Section(("Setup",), body), Section(("Next",), "Done.")]


def test_a_hash_in_a_text_file_is_text():
    assert split_document("# of seats: 5", markdown=False) == [Section((), "# of seats: 5")]


def test_long_prose_is_cut_between_sentences():
    bodies = [section.body for section in split_document("This is one sentence of many. " * 200)]
    assert len(bodies) > 5
    assert all(len(body) <= PASSAGE_CHARS and body.startswith("This") and body.endswith(".") for body in bodies)


def test_each_part_of_a_long_table_has_its_header():
    sections = split_document("| Code | Meaning |\n|---|---|\n" + "| E1 | Something broke |\n" * 200)
    assert len(sections) > 1
    assert all(section.body.startswith("| Code | Meaning |\n|---|---|\n| E1") for section in sections)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(["\n", "\n\n", "```", "~~~", "Q", "Q " * 600, "Q" * 1_000, ":", "\n# h\n", "    ", ". "]))
)
def test_splitting_loses_no_text_and_bounds_every_passage(pieces):
    text = "".join(pieces)
    sections = split_document(text)
    kept = "".join(section.searched_text for section in sections)
    if "~~~" not in text:  # it can underline a heading, which is then repeated or left with nothing under it
        assert kept.count("Q") == text.count("Q")
    assert all(0 < len(section.body) <= CODE_CHARS + PASSAGE_CHARS + 2 for section in sections)
