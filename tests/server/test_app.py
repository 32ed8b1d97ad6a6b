"""The main journeys, in real Chromium. All people and places in them are made up."""

import gzip
import re
import threading

import pytest
from browsing import HOSTILE, PHONE, ask, button
from playwright.sync_api import expect

from stilltrue.server import web_app

RECORDS = [
    {"text": "Let's meet at the harbour at ten.", "time": "2026-03-03T09:30", "author": "Ana", "app": "Signal"},
    {"text": "The harbour office is closed.", "time": "2026-01-05T10:00", "author": "Ben", "app": "Slack"},
]


def test_the_first_run_leads_from_a_dropped_file_to_a_cited_answer(page):
    page.goto("/")
    expect(page).to_have_url("/welcome")
    page.audit()
    dropped = page.evaluate_handle(
        """() => { const transfer = new DataTransfer();
        transfer.items.add(new File(["# Boat\\n\\nThe mooring costs 90 euros."], "boat.md", {lastModified: 17e11}));
        transfer.items.add(new File(["03/04/2025, 09:00 - Ana: Hello"], "WhatsApp Chat with Ana.txt"));
        return transfer }"""
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    button(page, "The day comes first").click()
    expect(page.get_by_text("Added 2 passages.")).to_be_visible()
    page.get_by_role("link", name="Ask your first question").click()
    button(page, "What do I know about Boat?").click()
    expect(page.locator(".quotation")).to_be_visible()
    ask(page, "What does the mooring cost?")
    expect(page.locator(".quotation blockquote").nth(1)).to_have_text("The mooring costs 90 euros.")
    expect(page).to_have_url("/chats/chat_1")
    page.reload()
    page.get_by_role("link", name="Source 1").last.click()
    expect(page.get_by_role("dialog").locator("mark")).to_have_text("The mooring costs 90 euros.")
    page.audit()
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Source 1").last).to_be_focused()


def test_the_example_answers_and_leaves_the_memory_empty(page, keyword_memory, model_folder):
    page.goto("/welcome")
    button(page, "Try it on a made-up example").click()
    button(page, "Do I need a visa for Norvale?").click()
    expect(page.locator(".quotation")).to_contain_text("now need an e-visa")
    page.set_viewport_size(PHONE)
    page.audit()
    for view in ("/search", "/facts", "/facts/inbox", "/facts?show=fact_10", "/settings/privacy", "/settings/general"):
        page.goto(view)
        expect(page.locator(".banner")).to_be_visible()
        page.audit()
    button(page, "Back to your memory").click()
    expect(page).to_have_url("/welcome")
    assert keyword_memory.status().chunks == 0


def test_a_models_answer_is_markdown_with_steps_follow_ups_and_a_stop(page, keyword_memory, cast):
    keyword_memory.add(RECORDS)
    may_go_on = threading.Event()
    written = "At the **harbour** [[chunk_1]].\n\n- At ten [[chunk_1]].\nNEXT: When does Ana want to meet?"
    cast(answer=written, step=["Enough.", lambda _: may_go_on.wait(60) and "Enough."])
    page.goto("/")
    ask(page, "Where does Ana want to meet?")
    expect(page.locator(".reply strong")).to_have_text("harbour")
    expect(page.locator(".reply > ul li").first).to_contain_text("At ten")
    expect(page.locator(".trace li").first).to_be_hidden()
    page.locator(".trace summary").click()
    expect(page.locator(".trace")).to_contain_text("Route call")
    page.audit()
    button(page, "When does Ana want to meet?").click()
    expect(page.locator(".trace summary")).to_contain_text("Looking for")
    button(page, "Stop").click()
    expect(page.get_by_text("Stopped.")).to_be_visible()
    may_go_on.set()
    assert len(keyword_memory.messages("chat_1")) == 2


def test_chats_are_renamed_and_forgotten_and_an_incognito_one_is_not_kept(page, keyword_memory):
    keyword_memory.add(RECORDS)
    keyword_memory.ask("Where do we meet?")
    page.goto("/")
    page.get_by_label("Incognito").check()
    for count, question in enumerate(["Is the office closed?", "When was that?"], 1):
        ask(page, question)
        expect(page.locator(".reply .chip")).to_have_count(count)
    page.get_by_role("link", name="Where do we meet?").click()
    expect(page.locator(".question")).to_have_text(["Where do we meet?"])
    button(page, "Rename chat").click()
    page.get_by_label("Title").fill("Plans")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Plans").hover()
    page.allowed.append("404")  # The open chat may be asked for once more as it goes.
    button(page, "Forget chat").click()
    button(page, "Erase").click()
    expect(page).to_have_url("/")
    assert keyword_memory.chats() == []


def test_an_unstored_answer_follows_corrections_and_erasures(page, keyword_memory):
    page.allowed.append("404")
    page.goto("/facts")
    page.get_by_label("Something to remember").fill("I live in Oslo.")
    page.keyboard.press("Enter")
    expect(page.locator(".learnt a")).to_have_text("Oslo")
    keyword_memory.remember("I moved to Rome.")
    expect(page.locator(".learnt del")).to_have_text("Oslo")
    keyword_memory.forget("fact_1")
    expect(page.get_by_text("Oslo")).to_have_count(0)
    page.goto("/")
    page.get_by_label("Incognito").check()
    ask(page, "Where do I live?")
    expect(page.locator(".quotation")).to_contain_text("Rome")
    keyword_memory.remember("I moved to Vienna.")
    expect(page.locator(".quotation")).to_contain_text("Outdated")
    keyword_memory.forget("fact_2")
    expect(page.get_by_text("Rome")).to_have_count(0)


def test_an_answer_and_a_draft_outlast_a_look_at_another_view(page, keyword_memory, cast):
    keyword_memory.add(RECORDS)
    may_go_on = threading.Event()
    cast(answer="At the harbour [[chunk_1]].", step=lambda _: may_go_on.wait(60) and "Enough.")
    page.goto("/")
    ask(page, "Where does Ana want to meet?")
    page.get_by_label("Your question").fill("And wh")
    page.get_by_role("link", name="Facts").click()
    may_go_on.set()
    expect(page.get_by_role("link", name="Ask")).to_have_attribute("href", "/chats/chat_1")
    expect(page).to_have_url("/facts")
    page.get_by_role("link", name="Ask").click()
    expect(page.locator(".reply")).to_contain_text("At the harbour")
    expect(page.get_by_label("Your question")).to_have_value("And wh")


def test_search_follows_the_typing_the_filters_and_the_brush(page, keyword_memory):
    keyword_memory.add(RECORDS)
    page.goto("/search")
    hits = page.locator(".hits li")
    page.get_by_label("Search your memory").press_sequentially("harb")
    expect(hits.locator("mark")).to_have_text(["harbour"] * 2)
    page.audit()
    box = page.get_by_role("slider").bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20, steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"since=2026-01-05&until=2026-02-0\d$"))
    expect(hits).to_have_text([re.compile("Ben")])
    for key in ("End", *["Shift+ArrowLeft"] * 6, "Enter"):
        page.get_by_role("slider").press(key)
    expect(hits).to_have_text([re.compile("Ana")])
    page.get_by_role("combobox", name="App").select_option("Slack")
    expect(page.get_by_text("Nothing found")).to_be_visible()


def test_facts_change_live_and_the_inbox_settles_them(page, keyword_memory):
    keyword_memory.remember("I live in Porto.", time="2024-01-01")
    page.goto("/facts")
    expect(page.locator(".value > a")).to_have_text(["Porto"])
    keyword_memory.remember("I moved to Lisbon.")
    expect(page.locator(".history del")).to_have_text("Porto")
    expect(page.locator(".history")).to_contain_text("A newer statement")
    for source, fare in (("timetable", "12"), ("guide", "15")):
        keyword_memory.remember(
            f"It is {fare}.", subject="Ferry", attribute="fare", value=fare, source=source, time="2026-03-08"
        )
    for shop in ("Bakery", "Chandler"):
        keyword_memory.remember(
            f"{shop} opens at 7.", subject=shop, attribute="opens", value="7", kind="hours", time="2026-02-22"
        )
    page.get_by_role("link", name="Inbox 3").click()
    page.audit()
    button(page.get_by_role("group", name="It is 15."), "Still true").click()
    button(page.get_by_role("group", name="Bakery opens"), "Correct…").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("8")
    page.keyboard.press("Enter")
    button(page.get_by_role("group", name="Chandler opens"), "Forget…").click()
    button(page, "Erase").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert sorted(fact.value for fact in keyword_memory.facts()) == ["15", "8", "Lisbon"]


def test_settings_watch_test_a_model_lock_and_forget(page, keyword_memory, write, cast, site):
    keyword_memory.add(RECORDS)
    cast()
    site.pages["/"] = 200, {}, b"Open."
    page.goto("/settings")
    page.get_by_label("A path or a URL").fill(site.url + "/")
    button(page, "Watch").click()
    expect(page.get_by_text("Every hour")).to_be_visible()
    page.audit()
    button(page, "Stop watching").click()
    expect(page.get_by_text("Nothing is watched yet.")).to_be_visible()
    page.get_by_role("link", name="Models").click()
    button(page, "Save and test the connection").click()
    expect(page.locator(".success")).to_contain_text("can be used")
    page.audit()
    page.get_by_role("link", name="Privacy").click()
    expect(page.get_by_text(site.url)).to_be_visible()
    button(page, "Lock with a passphrase…").click()
    for field in page.locator("[type=password]").all():
        field.fill("made-up passphrase")
    button(page, "Lock").click()
    expect(page.get_by_role("heading", name="Locked with a passphrase")).to_be_visible()
    page.get_by_role("link", name="Forget").click()
    page.get_by_role("combobox", name="App").select_option("Slack")
    button(page, "Show what would go").click()
    expect(page.get_by_role("dialog")).to_contain_text("The harbour office is closed.")
    page.audit()
    assert keyword_memory.search("office").hits
    button(page, "Erase").click()
    expect(page.get_by_text("Erased 1 passage.")).to_be_visible()
    assert [hit.author for hit in keyword_memory.search("harbour").hits] == ["Ana"]


def test_hostile_titles_names_and_answers_stay_text(page, keyword_memory, cast, site):
    trap = f"{HOSTILE} ![map]({site.url}/map.png) [go](javascript:alert(3))"
    named = dict.fromkeys(("title", "author", "app"), HOSTILE)
    keyword_memory.add({"text": f"The harbour {trap}", "url": "javascript:alert(4)", "time": "2026-03-03", **named})
    keyword_memory.remember(HOSTILE, subject=HOSTILE, attribute=HOSTILE, value=HOSTILE)
    cast(answer=f"The harbour {trap} [[chunk_1]].")

    def check(where):
        expect(page.locator(where).first).to_contain_text("<script>alert(2)</script>")
        expect(page.locator("body :is(script, img:not([src='/icon.svg']), [href^=javascript])")).to_have_count(0)

    page.goto("/")
    ask(page, f"Where is the harbour? {HOSTILE}")
    expect(page).to_have_url("/chats/chat_1")
    check(".reply > p:not(.verdict)")
    for view, where in (("/search", ".hits"), ("/search?show=chunk_1", "dialog"), ("/facts", ".slot")):
        page.goto(view)
        check(where)
    page.goto("/welcome")
    page.locator("[type=file]").set_input_files({"name": f"{HOSTILE}.txt", "mimeType": "text/plain", "buffer": b"A."})
    check(".rows")


def test_the_policy_would_stop_a_script_or_a_remote_image_that_did_get_in(page, site):
    page.allowed += ["Content Security Policy", site.url]
    page.evaluate(
        """url => new Promise(done => { document.body.insertAdjacentHTML("beforeend",
        `<img id=in src="${url}/a.png" onerror="window.ran = true">`);
        document.getElementById("in").addEventListener("error", () => setTimeout(done)) })""",
        site.url,
    )
    assert (page.evaluate("'ran' in window"), site.asked) == (False, [])


@pytest.mark.parametrize(
    ("view", "expected"),
    [("/search", "Your memory is empty"), ("/facts", "No facts yet"), ("/chats/chat_9", "not here"), ("/x", "no such")],
)
def test_a_view_with_nothing_to_show_says_so(page, view, expected):
    page.allowed.append("404")
    page.goto(view)
    expect(page.get_by_text(expected)).to_be_visible()


def test_a_browser_is_told_when_it_is_logged_out_or_the_server_is_gone(page, server):
    page.allowed += ["401", "ERR_CONNECTION", "ERR_EMPTY"]
    page.evaluate("localStorage.clear()")
    expect(page.get_by_text("not logged in")).to_be_visible()
    page.goto(f"/facts#code={server.logins.issue()}")
    expect(page.get_by_text("No facts yet")).to_be_visible()
    assert "#" not in page.url
    server.stop()
    expect(page.get_by_role("alert").first).to_contain_text("not answering")


def test_all_the_script_is_under_150_kb_compressed(browser):
    assert 0 < sum(len(gzip.compress(file.read_bytes())) for file in web_app.STATIC_DIR.rglob("*.js")) < 150_000


def test_sure_unsure_and_unknown_answers_each_look_different(page, keyword_memory, model_folder):
    keyword_memory.config.set("embedder.model", None)
    texts = {"2025-01-08": "The rent is €780 a month.", "2025-10-21": "I am sorry, but from December it will be €815."}
    keyword_memory.add([{"text": text, "time": time, "author": "Marta"} for time, text in texts.items()])
    page.goto("/")
    ask(page, "How much is the rent?")
    expect(page.locator(".verdict.is-sure")).to_have_text("Sure €815")
    expect(page.get_by_text("Earlier: €780, January 2025").first).to_be_visible()
    page.audit()
    ask(page, "Which bank account is the rent paid into?")
    expect(page.locator(".verdict.is-unknown")).to_contain_text("I don't know")
    expect(page.get_by_role("region", name="Related passages")).to_contain_text("€780")
    page.audit()
    keyword_memory.config.set("answer.reader", "off")
    ask(page, "How much is the rent?")
    expect(page.locator(".verdict.is-unsure")).to_contain_text("could not check")
    page.audit()
    page.goto("/search?q=rent")
    expect(page.get_by_text("A later passage may change this")).to_be_visible()
