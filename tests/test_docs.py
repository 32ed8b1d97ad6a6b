"""The manual's examples run, and its links and file paths lead somewhere."""

import json
import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
import typer
from exports import chatgpt
from typer.testing import CliRunner

from stilltrue.cli import build_cli
from stilltrue.memory import ALL_SETTINGS

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "src" / "stilltrue"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
MAINTAINER_PAGES = [
    *sorted(PACKAGE.rglob("README.md")),
    *(ROOT / folder / "README.md" for folder in ("web", "benchmarks", "benchmarks/training")),
]
# A shell block that no test can run opens with "```sh skip=REASON".
SKIP_MARKS = {f"skip={reason}" for reason in ("provider", "network", "screen", "endless", "installs")}
OTHER_PROGRAMS = {"brew", "curl", "pip", ".venv/bin/pytest"}


class CodeBlock(NamedTuple):
    mark: str
    code: str


def blocks(language, pages=PAGES):
    pattern = re.compile(rf"^```{language}\b *(.*)\n((?s:.*?))^```", re.MULTILINE)
    return [CodeBlock(*found) for page in pages for found in pattern.findall(page.read_text())]


def shell_lines(page, *, skipped):
    """Return the words of each line in the page's shell blocks that are marked to skip, or in those that are not."""
    chosen = [block for block in blocks("sh", [page]) if bool(block.mark) == skipped]
    return [shlex.split(line, comments=True) for block in chosen for line in block.code.splitlines()]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    """Return the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def parse_command(arguments):
    """Parse a command line as the CLI would, down to its last subcommand, without running it."""
    command, context = typer.main.get_command(build_cli()), None
    while True:
        context = command.make_context(command.name, list(arguments), parent=context)
        if not hasattr(command, "commands"):
            return
        _, arguments, _ = command.make_parser(context).parse_args(list(arguments))
        if not arguments:
            return
        _, command, arguments = command.resolve_command(context, arguments)


@pytest.fixture
def run_example(model_folder, monkeypatch, tmp_path, zipped):
    """Run one line of a shell example, as a made-up user who has already added the demo's files."""
    user = tmp_path / "files"
    for notes in ("Documents/notes", "Obsidian"):
        shutil.copytree(ROOT / "examples" / "demo", user / notes)
    (user / "Dropbox").mkdir()
    shutil.copy(ROOT / "examples" / "kyoto.json", user)
    (user / "messages.jsonl").write_text(blocks("json")[0].code)
    zipped("chatgpt-export.zip", {"conversations.json": json.dumps([chatgpt("a", "I live in Porto.", "Noted.")])})
    monkeypatch.chdir(user)
    # The hub's cache stays where it is, since `model_folder` has already imported the library that locates it.
    monkeypatch.setenv("HOME", str(user))
    for name in ("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.delenv(name, raising=False)
    for name in ("STILLTRUE_BACKUP_PASSPHRASE", "STILLTRUE_SYNC_PASSPHRASE"):
        monkeypatch.setenv(name, "a made-up passphrase")

    def run_example(words):
        match words:
            case ["cat", file, "|", "stilltrue", *arguments]:
                piped = Path(file).read_text()
            case ["stilltrue", *arguments]:
                piped = ""
            case _:
                pytest.fail(f"Only stilltrue's commands can be run. Mark the block to skip: {words}")
        arguments = [str(Path(word).expanduser()) if word.startswith("~/") else word for word in arguments]
        done = CliRunner().invoke(build_cli(), ["--now", "2026-03-09", *arguments], piped, catch_exceptions=False)
        assert done.exit_code == 0, f"{shlex.join(words)}\n{done.output}"
        return done.stdout

    run_example(["stilltrue", "add", "~/Documents/notes"])
    return run_example


@pytest.mark.parametrize("code", [block.code for block in blocks("python")], ids=lambda _: "example")
def test_a_python_example_prints_what_its_comment_says(code, capsys, model_folder):
    exec(code)
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


@pytest.mark.parametrize("page", [page for page in PAGES if shell_lines(page, skipped=False)], ids=lambda p: p.name)
def test_a_pages_shell_examples_succeed_in_order(page, run_example):
    for words in shell_lines(page, skipped=False):
        run_example(words)


def test_the_readme_shows_what_the_commands_print(run_example):
    [session] = blocks("text", [ROOT / "README.md"])
    for exchange in session.code.split("$ ")[1:]:
        command, _, shown = exchange.partition("\n")
        printed = run_example(shlex.split(command))
        # Where a long line wraps depends on the terminal's width.
        assert printed.replace("▌", "").split()[: len(shown.replace("▌", "").split())] == shown.replace("▌", "").split()


def test_a_skipped_shell_example_says_why():
    assert {block.mark for block in blocks("sh")} <= {"", *SKIP_MARKS}


@pytest.mark.parametrize("words", [line for page in PAGES for line in shell_lines(page, skipped=True)], ids=" ".join)
def test_a_skipped_shell_example_names_real_commands_and_options(words):
    program, *arguments = words
    if program in ("stilltrue", "scripts/run"):
        parse_command(arguments)
    else:
        assert program in OTHER_PROGRAMS or (ROOT / program).is_file()


@pytest.mark.parametrize("line", ["serve --prot 1", "capture exclued", "capture exclude --sight a", "do", "nothing"])
def test_a_mistyped_example_would_be_noticed(line):
    with pytest.raises(Exception, match=r"No such|Missing"):
        parse_command(line.split())


def test_the_example_record_can_be_added(keyword_memory, write):
    assert keyword_memory.add(write("a.jsonl", "".join(block.code for block in blocks("json")))).added == 1


def test_every_example_of_a_period_is_read_whole(keyword_memory):
    section = (ROOT / "docs" / "searching.md").read_text().partition("| kind | examples |")[2].partition("\n\n")[0]
    phrases = [phrase for row in section.splitlines()[2:] for phrase in row.split("|")[2].strip().split(", ")]
    assert len(phrases) > 20
    for phrase in phrases:
        assert phrase.removesuffix(keyword_memory.search(phrase).range.phrase) in ("", "in ", "on ")


def test_every_setting_is_in_the_reference():
    reference = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in ALL_SETTINGS if f"`{name}`" not in reference] == []


def test_every_link_leads_to_a_page_and_a_heading():
    links = [
        (page, path, anchor)
        for page in (*PAGES, *MAINTAINER_PAGES)
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose(page))
    ]
    broken = []
    for page, path, anchor in links:
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert links and broken == []


def test_every_source_file_that_a_page_names_exists():
    missing = [
        f"{page.relative_to(ROOT)}: {path}"
        for page in (*PAGES, *MAINTAINER_PAGES)
        for path in re.findall(r"`([a-z_/]+\.(?:py|toml|tsx|npz))`", prose(page))
        # `grade.py` comes with the public benchmark data.
        if path != "grade.py" and not any((folder / path).exists() for folder in (page.parent, PACKAGE, ROOT))
    ]
    assert missing == []
