"""Tasks in real Chromium, with the real sandbox and a scripted model."""

import re

import pytest
from browsing import HOSTILE, PHONE, button
from playwright.sync_api import expect
from servers.scripted import Say

from stilltrue.agent import shell_tool


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "work").mkdir()
    return made


@pytest.fixture
def sandbox(missing):
    if trouble := shell_tool.sandbox_error():
        missing(trouble)


def calling(tool, **arguments):
    return Say(calls=[(tool, arguments)])


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def prompt(within, words=""):
    return within.get_by_role("group", name=re.compile(f"wants to {words}"))


def view(page, name):
    return page.get_by_role("navigation", name="Views").get_by_role("link", name=re.compile(f"^{name}"))


def fill_in(page, request, folder):
    page.goto("/do")
    page.get_by_label("What should be done?").fill(request)
    page.get_by_label("Workspace").fill(str(folder))


def test_orchestra_researches_writes_runs_and_reviews(page, keyword_memory, cast, folder, sandbox):
    keyword_memory.add({"text": "The loaf takes 42 minutes in the oven.", "title": "Baking notes"})
    run = calling("shell", command="sh timer.sh")
    steps = [
        {"id": "a", "goal": "Find how long the loaf bakes.", "skill": "researcher", "after": []},
        {"id": "b", "goal": "Write timer.sh, and run it.", "skill": "coder", "after": ["a"]},
        {"id": "c", "goal": "Check the script against the notes.", "skill": "reviewer", "after": ["b"]},
    ]
    cast(
        conduct={"steps": steps},
        researcher=[calling("search", query="loaf oven"), "It takes 42 minutes [[chunk_1]]."],
        coder=[
            *(calling("write_file", path="timer.sh", content="echo $((40 + 1)) minutes\n"), run, "Written."),
            *(calling("edit_file", path="timer.sh", old="+ 1", new="+ 2"), run, "Mended."),
        ],
        reviewer=[calling("send_back", part="b", problem="It prints 41."), "Wrong.", run, "It is right now."],
        merge="`timer.sh` prints the 42 minutes that the loaf takes [[chunk_1]].",
    )
    fill_in(page, "Write a script that prints my loaf's baking time.", folder)
    page.get_by_role("switch", name="Orchestra").check()
    page.audit()
    button(page, "Start").click()
    coder = region(page, "Coder")
    expect(prompt(coder, "write")).to_contain_text("+echo $((40 + 1)) minutes")
    expect(region(page, "Researcher")).to_contain_text("It takes 42 minutes")
    expect(region(page, "Reviewer")).to_contain_text("waits for the coder")
    page.audit()

    view(page, "Facts").click()
    expect(view(page, "Do")).to_contain_text("a task is waiting for you")
    expect(page.locator("[aria-live=assertive]")).to_contain_text("The coder wants to write this file.")
    view(page, "Do").click()
    assert list(folder.iterdir()) == []
    button(prompt(coder, "write"), "Once").click()
    expect(prompt(coder, "run")).to_contain_text("allows this same command")
    button(prompt(coder, "run"), "For this chat").click()
    expect(coder).to_contain_text("Sent back: It prints 41.")
    expect(prompt(coder, "write")).to_contain_text("-echo $((40 + 1)) minutes")
    button(prompt(coder, "write"), "Once").click()

    expect(region(page, "Result")).to_contain_text("prints the 42 minutes")
    expect(view(page, "Do")).to_have_text("Do")
    region(page, "Reviewer").locator("summary", has_text="sh timer.sh").click()
    expect(region(page, "Reviewer").get_by_text("42 minutes")).to_be_visible()
    page.audit()
    region(page, "Result").get_by_role("link", name="Source 1").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("42 minutes in the oven")
    page.keyboard.press("Escape")
    expect(region(page, "This chat's rules")).to_contain_text("shell:sh timer.sh")
    button(page, "Revoke all").click()
    expect(page.get_by_text("This chat has no rules")).to_be_visible()
    task = keyword_memory.tasks.show()
    assert (task.status, task.rules) == ("done", [])
    assert [one.decision for one in task.actions if one.part == "b"] == ["once", "chat", "once", "allowed"]


def test_a_refusal_holds_and_a_stray_key_or_click_does_not_approve(page, cast, folder, site):
    content = "".join(f"{number} {HOSTILE}{'x' * 200}\n" for number in range(40))
    cast(act=[calling("write_file", path="a.txt", content=content), f"I wrote it all. {HOSTILE} ![x]({site.url})"])
    page.set_viewport_size(PHONE)
    fill_in(page, "Write it.", folder)
    # Clicks in the instant that the question appears, as one meant for what was there before would.
    page.evaluate("""new MutationObserver((_, observer) => {
        const once = document.querySelector('.approval button');
        if (once) { observer.disconnect(); once.click(); }
    }).observe(document.body, { childList: true, subtree: true })""")
    button(page, "Start").click()
    expect(prompt(page)).to_be_focused()
    expect(button(page, "Once")).to_be_enabled()
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    button(page, "Once").dispatch_event("click", {"detail": 2})
    assert "".join(f"+{line}\n" for line in content.splitlines()) in prompt(page).text_content()
    for text in prompt(page).locator("pre").all():
        assert text.evaluate("e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight")
    page.audit()
    button(page, "No").click()
    expect(region(page, "Notes from stilltrue")).to_contain_text("Not done: write_file a.txt: you said no.")
    expect(region(page, "Result")).to_contain_text("<img src=")
    page.audit()
    assert list(folder.iterdir()) == [] and page.locator("main img").count() == 0


def test_stop_ends_a_command_and_a_follow_up_keeps_the_rules(page, keyword_memory, cast, folder, sandbox):
    cast(act=[calling("shell", command="sleep 100"), "Slept."])
    fill_in(page, "Wait.", folder)
    page.get_by_text("Rules", exact=True).click()
    page.get_by_label("Allow", exact=True).fill("shel")
    button(page, "Start").click()
    page.allowed.append("400")
    expect(page.get_by_role("alert")).to_contain_text("There is no tool 'shel'")
    page.get_by_label("Allow", exact=True).fill("shell:sleep *\nwrite_file")
    button(page, "Start").click()
    expect(page.get_by_role("img", name="Under way")).to_be_visible()
    button(page, "Stop").click()
    expect(region(page, "Result")).to_have_text("Stopped.")

    cast(act=[calling("write_file", path="b.txt", content="b"), "Written."])
    page.get_by_label("A follow-up").fill("Write instead.")
    page.keyboard.press("Enter")
    expect(region(page, "Result")).to_have_text("Written.")
    expect(region(page, "Also in this chat")).to_contain_text("Wait.")
    assert [(one.chat, one.status) for one in keyword_memory.tasks.all()] == [("chat_1", "done"), ("chat_1", "stopped")]
    assert (folder / "b.txt").read_text() == "b"


def test_an_earlier_task_is_undone_and_erased(page, keyword_memory, cast, folder):
    (folder / "a.txt").write_text("mine")
    edit = calling("edit_file", path="a.txt", old="mine", new="new")
    cast(act=[edit, *(calling("write_file", path=name, content="new") for name in ("b & c.txt", "d", "e")), "Done."])
    keyword_memory.do("Write four files.", workspace=folder, allow="write_file")
    (folder / "e").write_text("edited since")
    page.goto("/do")
    expect(page.get_by_label("Workspace")).to_have_value(str(folder))
    page.get_by_role("link", name="Write four files.").click()
    button(page, "Undo b & c.txt").click()
    expect(region(page, "Files")).to_contain_text("b & c.txt Removed again")
    assert (folder / "a.txt").read_text() == "new"
    button(page, "Undo all").click()
    expect(region(page, "Files")).to_contain_text("e was left as it is. It has changed since.")
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"a.txt": "mine", "e": "edited since"}

    page.allowed.append("404")
    button(page, "Forget…").click()
    button(page.get_by_role("dialog"), "Erase").click()
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    assert keyword_memory.tasks.all() == []


def test_with_no_model_it_says_how_to_set_one(page):
    view(page, "Do").click()
    expect(page.get_by_role("link", name="model settings")).to_have_attribute("href", "/settings/models")
    expect(button(page, "Start")).to_have_count(0)
    page.audit()
