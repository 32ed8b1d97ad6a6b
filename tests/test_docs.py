import re
from pathlib import Path

import pytest

from stilltrue.settings import SETTINGS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [code for page in PAGES for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda _: "example")
def test_a_python_example_prints_what_its_comment_says(code, capsys, model_folder):
    exec(code)
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


def test_the_example_record_can_be_added(keyword_memory, write):
    assert keyword_memory.add(write("a.jsonl", "".join(blocks("json")))).added == 1


def test_every_example_of_a_period_is_read_whole(keyword_memory):
    section = (ROOT / "docs" / "searching.md").read_text().partition("| kind | examples |")[2].partition("\n\n")[0]
    phrases = [phrase for row in section.splitlines()[2:] for phrase in row.split("|")[2].strip().split(", ")]
    assert len(phrases) > 20
    for phrase in phrases:
        assert phrase.removesuffix(keyword_memory.search(phrase).range.phrase) in ("", "in ", "on ")


def test_every_setting_is_in_the_reference():
    reference = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in SETTINGS if f"`{name}`" not in reference] == []


def test_every_link_leads_to_a_page():
    links = [page.parent / link for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []
