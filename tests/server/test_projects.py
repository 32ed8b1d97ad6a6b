"""`Memory.projects`, its routes, and the Projects view in real Chromium."""

import pytest
from browsing import HOSTILE, PHONE, button
from devices import NOW
from playwright.sync_api import expect

from stilltrue import Memory, StilltrueError
from stilltrue.assistants.access import AssistantAccess
from stilltrue.facts import record
from stilltrue.mcp.startup_hook import startup_brief
from stilltrue.store.facts import observations

GENERATED, REDIS, POSTGRES = "Never edit generated/.", "Sessions are kept in Redis.", "Sessions are kept in Postgres."


@pytest.fixture
def shop(keyword_memory, home, write, tmp_path):
    """A project with one conversation, a rule, and a decision that an assistant has replaced."""
    (folder := tmp_path / "shop").mkdir()
    turns = [("user", "Fix the checkout page"), ("assistant", "The total is now rounded once.")]
    events = [
        {"type": role, "uuid": role, "sessionId": "one", "cwd": str(folder), "message": {"content": text}}
        | {"timestamp": f"2026-03-02T09:3{minute}:00Z"}
        for minute, (role, text) in enumerate(turns)
    ]
    keyword_memory.add(write("one.jsonl", events))
    with Memory(home, now=NOW, scope="shop", assistant="Codex") as codex:
        slot = {"subject": "we", "attribute": "decision"}
        [old] = codex.remember(REDIS, **slot, value=REDIS, time="2026-03-03")
        codex.remember(POSTGRES, **slot, value=POSTGRES, time="2026-03-05", replaces=old.fact.id)
    keyword_memory.projects.add("shop", GENERATED)
    return keyword_memory.projects


def entries(projects):
    return [(entry.kind, entry.fact.text, entry.fact.pinned) for entry in projects.show("shop").entries]


def test_a_project_has_its_facts_history_and_conversations_and_nothing_of_another(shop, keyword_memory):
    keyword_memory.remember("I indent with tabs.", attribute="indentation", value="tabs")
    shop.add("team/blog", "Posts are Markdown.", "decision")
    project = shop.show("shop")
    assert [(one.scope, one.rules, one.decisions) for one in shop.all()] == [("shop", 1, 1), ("team/blog", 0, 1)]
    assert project.summary.assistants == ["Claude Code", "Codex"] and project.shared == []
    assert [(entry.fact.text, entry.heard_by) for entry in project.entries] == [(GENERATED, None), (POSTGRES, "Codex")]
    [change], [conversation] = project.history, project.conversations
    assert (change.old.text, change.new.text, change.heard_by, change.time.day) == (REDIS, POSTGRES, "Codex", 5)
    assert keyword_memory.show(change.chunk).text == POSTGRES
    assert keyword_memory.show(conversation.chunk).text == "The total is now rounded once."


def test_a_rule_keeps_its_pin_when_reworded_or_turned_into_a_decision_and_back(shop, keyword_memory):
    fact = keyword_memory.pin(shop.show("shop").entries[0].fact.id)
    for text, kind, expected in [
        ("Never edit build/.", None, "rule"),
        (None, "decision", "decision"),
        (None, "rule", "rule"),
    ]:
        fact = shop.edit(old := fact.id, text, kind).fact
        assert entries(shop) == [(expected, "Never edit build/.", True), ("decision", POSTGRES, False)]
    with pytest.raises(StilltrueError, match="retired already"):
        shop.edit(old, "Anything goes.")
    keyword_memory.undo(shop.edit(fact.id, "Anything goes.", "decision").observation)
    assert entries(shop) == [("rule", "Never edit build/.", True), ("decision", POSTGRES, False)]


def test_a_removal_by_the_user_is_not_put_down_to_the_assistant(shop, keyword_memory):
    keyword_memory.retract(shop.show("shop").entries[1].fact.id)
    change = shop.show("shop").history[0]
    assert (change.old.text, change.new, change.heard_by, change.chunk) == (POSTGRES, None, None, None)


def test_the_brief_is_the_hooks_and_an_edit_is_not_a_reversal(shop, keyword_memory, home):
    shop.edit(shop.show("shop").entries[0].fact.id, "Never edit generated/ or dist/.")
    shop.add("shop", "The staging password is Tr0ub4dor&3x.")
    keyword_memory.share(keyword_memory.remember("I indent with tabs.", attribute="indentation")[0].fact.id)
    keyword_memory.remember("My doctor is Okafor.", attribute="doctor")
    text = shop.brief("shop").text
    assert keyword_memory.reads() == []
    assert text == startup_brief(AssistantAccess(str(home), NOW.isoformat(), "shop"), 400).text
    assert all(part in text for part in ("dist/", "tabs", "staging", REDIS))
    assert not any(part in text for part in (GENERATED, "Tr0ub4dor", "Okafor"))


def test_an_assistant_has_no_projects_and_a_confined_owner_only_its_own(shop, home):
    with Memory(home, assistant="coder") as assistant, pytest.raises(StilltrueError, match="Ask the user"):
        assistant.projects.all()
    with Memory(home, scope="blog") as blog:
        assert blog.projects.all() == []
        for call in (blog.projects.show, blog.projects.brief, lambda scope: blog.projects.add(scope, "Be kind.")):
            with pytest.raises(StilltrueError, match="no project 'shop'"):
                call("shop")


def test_bad_requests_name_the_fix(shop, api, keyword_memory):
    keyword_memory.config.set("assistants.capture", "off")
    for reply, advice in [
        (api.post("/project/entries", json={"scope": "shop", "text": " "}), "The rule is blank"),
        (api.post("/project/entries", json={"scope": "personal", "text": "Be kind."}), "no project 'personal'"),
        (api.get("/project?scope=shpo"), "prints its name"),
        (api.put("/project/capture", json={"scope": "shop", "on": True}), "off for all projects"),
    ]:
        assert advice in reply.json()["error"]


def test_the_view_says_how_to_start_and_then_lists_a_project(page, keyword_memory):
    page.get_by_role("link", name="Projects").click()
    expect(page.get_by_text("stilltrue mcp install")).to_be_visible()
    keyword_memory.projects.add("team/blog", HOSTILE)
    expect(page.get_by_text("1 rule · 0 decisions")).to_be_visible()
    page.audit()
    page.get_by_role("link", name="team/blog").click()
    expect(page.get_by_role("region", name="Rules")).to_contain_text(HOSTILE)


def test_a_rule_is_added_pinned_edited_removed_and_brought_back(page, shop):
    page.goto("/projects?scope=shop")
    rules, decisions = (page.get_by_role("region", name=name) for name in ("Rules", "Decisions"))
    page.get_by_label("A new rule or decision").fill("Prices are whole cents.")
    button(page, "Add").click()
    controls = page.get_by_role("group", name="Prices are")
    button(controls, "Pin").click()
    expect(rules.get_by_role("listitem").first).to_contain_text("Pinned")
    button(controls, "Edit…").click()
    page.get_by_label("Wording").fill("Prices are integers.")
    page.get_by_role("dialog").get_by_label("Kind").select_option("decision")
    button(page, "Save").click()
    expect(decisions).to_contain_text("Prices are integers.")
    button(controls, "Remove").click()
    expect(page.get_by_text("Removed “Prices are integers.”")).to_be_visible()
    expect(decisions).not_to_contain_text("Prices")
    page.set_viewport_size(PHONE)
    page.audit()
    button(page, "Undo").click()
    expect(decisions).to_contain_text("Prices are integers.")
    assert entries(shop)[0] == ("decision", "Prices are integers.", True)


def test_history_conversations_and_capture(page, shop):
    page.set_viewport_size(PHONE)
    page.goto("/projects/history?scope=shop")
    expect(page.locator("del")).to_have_text(REDIS)
    expect(page.get_by_text("Replaced on 5 Mar 2026 · heard by Codex")).to_be_visible()
    page.audit()
    page.get_by_role("link", name="Source").click()
    expect(page.get_by_role("dialog")).to_contain_text(POSTGRES)
    page.keyboard.press("Escape")
    button(page, "Keep both").click()
    expect(page.get_by_text("Nothing has changed yet")).to_be_visible()
    assert shop.show("shop").summary.decisions == 2
    page.get_by_role("link", name="Conversations").click()
    expect(page.get_by_role("link", name="Fix the checkout page")).to_be_visible()
    button(page, "Turn capture off").click()
    expect(page.get_by_role("heading", name="Capture is off")).to_be_visible()
    assert not shop.all()[0].is_capturing


def test_a_doubt_is_settled_and_a_preference_shared_and_the_brief_follows(page, shop, keyword_memory):
    [tabs] = keyword_memory.remember("I indent with tabs.", attribute="indentation", value="tabs")
    old, later = shop.show("shop").entries[1].fact.id, shop.add("shop", "Use signed cookies.", "decision").observation
    with keyword_memory._database.write() as tx:
        first, second = (observations.by_number(tx, one.number) for one in (old, later))
        record.record_observations(tx, [first.make_judgement("doubt", second)])
    page.goto(f"/facts?show={tabs.fact.id}")
    page.get_by_label("Share with every project").check()
    expect(page.get_by_role("dialog").get_by_text("Shared with every project")).to_be_visible()
    page.goto("/projects?scope=shop")
    expect(page.get_by_role("region", name="Shared with every project")).to_contain_text("I indent with tabs.")
    button(page, "It has changed").click()
    expect(page.get_by_role("region", name="Decisions")).not_to_contain_text(POSTGRES)
    page.get_by_role("link", name="Brief").click()
    expect(page.locator("pre")).to_contain_text("Use signed cookies.")
    expect(page.locator("pre")).to_have_text(shop.brief("shop").text)
