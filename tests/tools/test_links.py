"""The links between the Markdown files, and the paths of pages that the code names."""

import re
from pathlib import Path

from tests.support.files import ROOT

FOLDERS = [ROOT / name for name in ("api", "app", "deploy", "docs", "examples", "stoker", "tests", "tools", "workers")]
PAGES = [*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in folder.rglob("*.md"))]


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    found = re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def test_every_relative_link_leads_to_a_file_and_to_a_heading_that_it_has():
    known = {page: anchors(page) for page in PAGES}
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in known.get(target, ()))
    ]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(index.parent.rglob("*.md")) - {target for target, _ in links(index)} == {index}


def test_every_page_that_the_code_names_exists():
    sources = [ROOT / "docker-compose.yml", *(file for folder in FOLDERS for file in folder.rglob("*.py"))]
    named = {path for file in sources for path in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text(encoding="utf-8"))}
    assert named and not {path for path in named if not (ROOT / path).exists()}
