import re
from pathlib import Path

from errata.settings import Settings
from scripts.command_reference import PAGE, reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_command_reference_is_current():
    assert PAGE.read_text() == reference(), "run: .venv/bin/python scripts/command_reference.py"


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


def test_every_link_leads_somewhere_and_the_readme_leads_to_every_page():
    links = {page: re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", page.read_text()) for page in PAGES}
    for page, targets in links.items():
        for path, anchor in targets:
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                    page.name
                )
    assert {ROOT / path for path, _ in links[PAGES[0]]} >= set(PAGES[1:])
