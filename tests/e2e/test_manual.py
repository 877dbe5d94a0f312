"""The manual stays short, and whatever points into it or out of it holds."""

import os
import re

import pytest

from rig import REPOSITORY

MANUAL = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *REPOSITORY.glob("docs/*.md")]
PAGES = sorted([*MANUAL, REPOSITORY / "CHANGELOG.md", *REPOSITORY.glob("charts/*/README.md")])
MAX_WORDS = 20_000
FOLDERS_THAT_CITE = [
    "adapter",
    "charts",
    "dashboards",
    "examples",
    "manifests",
    "packaging",
    "scripts",
    "tests",
]


def prose(page):
    """The page without its fenced blocks."""
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """The names that GitHub gives its headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def holds(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_it_is_short():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= MAX_WORDS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: os.path.relpath(page, REPOSITORY))
def test_each_relative_link_holds(page):
    links = re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page))

    assert [link for link in links if not holds(link, page)] == []


def test_the_readme_leads_to_each_page():
    readme = prose(REPOSITORY / "README.md")
    names = [page.name for page in REPOSITORY.glob("docs/*.md")]

    assert [name for name in names if f"](docs/{name}" not in readme] == []


def test_each_page_that_the_code_cites_exists():
    files = [file for folder in FOLDERS_THAT_CITE for file in (REPOSITORY / folder).rglob("*")]
    cited = {
        (os.path.relpath(file, REPOSITORY), link.decode())
        for file in files
        if file.is_file() and file.suffix != ".pyc"
        for link in re.findall(rb"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_bytes())
    }

    assert cited
    assert sorted(each for each in cited if not holds(each[1], REPOSITORY / "README.md")) == []
