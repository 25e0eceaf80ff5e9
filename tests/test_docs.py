"""The docs agree with the code, and with each other."""

import re
from pathlib import Path

from scripts import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_reference_is_of_todays_code():
    on_disk = {path.name: path.read_text() for path in reference.FOLDER.glob("*.md")}

    assert on_disk == reference.pages(), "run `python -m scripts.reference`"


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    def targets(page):
        links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        return {(page.parent / link).resolve() for link in links}

    assert [target for page in PAGES for target in targets(page) if not target.exists()] == []
    assert set(PAGES[1:]) - targets(PAGES[0]) == set()


def test_every_promise_names_a_test_that_exists():
    text = (ROOT / "docs" / "security.md").read_text()
    promises = text.partition("## Promises and their tests")[2]
    rows = [row for row in promises.splitlines() if row.startswith("| ") and "| Test |" not in row]
    named = [re.findall(r"`([\w/]+\.py)::(\w+)`", row) for row in rows]

    assert len(rows) > 20 and all(named)
    for file, test in (each for tests in named for each in tests):
        assert f"def {test}(" in (ROOT / "tests" / file).read_text(), f"{file} has no {test}"


def test_every_command_and_flag_in_an_example_exists():
    commands = dict(reference.commands())
    text = "\n".join(page.read_text() for page in PAGES)
    examples = re.findall(r"(?:^|`)signet ([a-z][^`#|\n]*)", text, re.MULTILINE)
    wrong = []
    for example in examples:
        words = example.partition(" -- ")[0].split()
        named = [
            c
            for name, c in commands.items()
            if name.split()[: len(words)] == words[: len(name.split())]
        ]
        known = {flag for c in named for p in c.params for flag in (*p.opts, *p.secondary_opts)}
        if not named or {word for word in words if word.startswith("--")} - known - {"--help"}:
            wrong.append(example)

    assert len(examples) > 100 and wrong == []
