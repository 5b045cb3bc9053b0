"""The manual names every command and option, and its links lead somewhere."""

import argparse
import importlib
import re
from itertools import pairwise
from pathlib import Path

import pytest

from edge.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [README, ROOT / "models/README.md", *DOCS]
MANUAL = "\n".join(page.read_text() for page in PAGES)
GUIDE = [ROOT / path for path in re.findall(r"^\d\. .*\((docs/guide/.*)\)", MANUAL, re.MULTILINE)]
PHONES_WORDS = {"Sign in to network"}


@pytest.mark.parametrize(
    "command", [*(f"edge {name}" for name in COMMANDS), "edge-daemon", "edge-replay"]
)
def test_every_command_and_option_is_documented(command):
    assert command in MANUAL
    parser = argparse.ArgumentParser(add_help=False)
    module = command[5:].replace("import", "import_")
    importlib.import_module(f"edge.cli.{module}").add_arguments(parser)
    shown = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    spellings = [action.option_strings for action in shown if action.option_strings]
    assert [names for names in spellings if not any(name in MANUAL for name in names)] == []


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = README.read_text()
    assert [page.name for page in DOCS if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_guide_leads_from_page_to_page():
    assert sorted(GUIDE) == sorted(ROOT.glob("docs/guide/*.md"))
    for page, following in pairwise(GUIDE):
        assert page.read_text().endswith(f"]({following.name})\n")


@pytest.mark.parametrize("page", GUIDE[1:], ids=lambda page: page.name)
def test_the_guide_uses_the_words_on_the_screen(page):
    """Bold words that begin with a capital and make no sentence name a button or a heading."""
    sources = [*ROOT.glob("edge/**/*.html"), *ROOT.glob("edge/**/*.py")]
    product = "".join(source.read_text() for source in sources).lower()
    bold = re.findall(r"\*\*(.+?)\*\*", " ".join(page.read_text().split()))
    names = [words for words in bold if words[0].isupper() and not words.endswith(".")]
    assert names
    assert {name for name in names if name.lower() not in product} <= PHONES_WORDS


def test_every_picture_is_shown():
    assert [path.name for path in ROOT.glob("docs/images/*") if path.name not in MANUAL] == []
