"""The Changes view and the Inbox's doubts, in real Chromium. The changes are put in, so no model's judgement counts."""

import pytest
from browsing import HOSTILE, PHONE, ask, button
from playwright.sync_api import expect

from stilltrue.facts import record
from stilltrue.store.facts import observations, passage_changes
from stilltrue.store.facts.passage_changes import PassageChange

FIND = "**/api/changes/find"
HARJIT = {"author": "Harjit Dhillon <harjit@example.org>", "app": "Mail"}
RENT = "Rent: £825 → £870, from Harjit Dhillon's mail of 29 July"
LESSON = "Lesson: Tuesday → Friday, from Ana's message of 2 July"
GYM = "Gym: Ironworks → “I have cancelled the membership.”, from Ana's message of 3 February"


def span(text, part):
    return text.index(part), text.index(part) + len(part)


@pytest.fixture(autouse=True)
def nothing_to_find(page):
    page.route(FIND, lambda route: route.fulfill(json={"waiting": 0, "notes": []}))


@pytest.fixture
def add_change(keyword_memory):
    """Each side is a passage and the value in it. Return the id of the later chunk."""

    def add_change(topic, old, new, time, *, probability=0.9, has_ended=False, author="Ana", app="Signal"):
        numbers = []
        for (text, _), day in ((old, "2025-01-08"), (new, time)):
            keyword_memory.add({"text": text, "time": day, "author": author, "app": app})
            with keyword_memory._context.database.read() as tx:
                numbers.append(tx.value("SELECT max(id) FROM chunks"))
        change = PassageChange(*numbers, span(*old), span(*new), span(old[0], topic), has_ended, probability)
        with keyword_memory._context.database.write() as tx:
            passage_changes.add(tx, [change])
        return f"chunk_{numbers[1]}"

    return add_change


@pytest.fixture
def three_changes(add_change):
    rent = ("The rent is £825 a month.", "£825"), ("I am sorry, but from September it will be £870.", "£870")
    add_change("rent", *rent, "2025-07-29T09:15", **HARJIT)
    lesson = ("Your lesson is on Tuesday.", "Tuesday"), ("Can we do Friday from now on?", "Friday")
    add_change("lesson", *lesson, "2025-07-02", probability=0.5)
    gym = ("Our gym is Ironworks.", "Ironworks"), ("I have cancelled the membership.", "cancelled")
    add_change("gym", *gym, "2026-02-03", has_ended=True)


@pytest.fixture
def add_doubt(keyword_memory):
    """Each statement is a text, an attribute and a value, of a subject for which nothing else is known."""

    def add_doubt(subject, old, later):
        numbers = []
        for (text, attribute, value), time in ((old, "2026-03-01"), (later, "2026-03-05")):
            [verdict] = keyword_memory.remember(text, subject=subject, attribute=attribute, value=value, time=time)
            numbers.append(verdict.observation.number)
        with keyword_memory._context.database.write() as tx:
            first, second = (observations.by_number(tx, number) for number in numbers)
            record.record_observations(tx, [first.make_judgement("doubt", second)])

    return add_doubt


@pytest.fixture
def two_doubts(add_doubt):
    add_doubt("Choir", ("The choir meets in the chapel.", "venue", "the chapel"), ("Mia has the key.", "key", "Mia"))
    add_doubt("Boat", ("The boat is blue.", "colour", "blue"), ("The boat needs varnish.", "needs", "varnish"))


def entry(page, topic):
    return page.locator(".change-entry").filter(has=page.get_by_role("heading", name=f"{topic}:"))


def statuses(memory):
    return {change.topic: change.status for change in memory.changes(dismissed=True, seconds=0)}


def test_an_empty_memory_says_what_would_be_listed(page):
    page.unroute(FIND)
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_text("No changes found")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.audit()


def test_changes_are_listed_by_month_with_their_sources_and_filtered_by_date(page, three_changes):
    page.goto("/changes")
    expect(page.locator(".subject h2")).to_have_text(["February 2026", "July 2025"])
    expect(page.locator(".change-entry h3")).to_have_text([GYM, RENT, LESSON])
    expect(page.locator(".change-entry .tag")).to_have_text(["Not sure"])
    page.audit()
    before = entry(page, "Rent").get_by_role("link", name="Before")
    expect(before).to_contain_text("8 Jan 2025")
    before.click()
    expect(page.get_by_role("dialog").locator("mark")).to_have_text("The rent is £825 a month.")
    page.keyboard.press("Escape")
    page.set_viewport_size(PHONE)
    page.audit()
    page.get_by_label("Since").fill("2025-07-10")
    expect(page.locator(".change-entry h3")).to_have_text([GYM, RENT])
    page.get_by_label("Since").fill("2026-03-01")
    expect(page.get_by_text("No changes since that day")).to_be_visible()


def test_a_reviewed_entry_keeps_its_place_and_can_be_taken_back(page, keyword_memory, three_changes):
    page.set_viewport_size(PHONE)
    page.goto("/changes")
    rent, lesson = entry(page, "Rent"), entry(page, "Lesson")
    height = rent.bounding_box()["height"]
    button(rent, "Make it a fact").dblclick(delay=150)
    expect(rent.get_by_role("status")).to_have_text("Made a fact.")
    expect(rent.locator(".tag")).to_have_text("Fact")
    assert rent.bounding_box()["height"] == height
    button(lesson, "Dismiss").click()
    expect(lesson.get_by_role("status")).to_have_text("Dismissed.")
    expect(lesson).to_be_focused()
    page.audit()
    expect(page.locator(".change-entry h3")).to_have_text([GYM, RENT, LESSON])
    assert statuses(keyword_memory) == {"Gym": "open", "Rent": "accepted", "Lesson": "dismissed"}
    assert [fact.value for fact in keyword_memory.facts()] == ["£870"]
    button(rent, "Not a change").click()
    expect(rent.get_by_role("status")).to_have_text("Dismissed.")
    page.reload()
    expect(page.locator(".change-entry h3")).to_have_text([GYM])
    page.get_by_label("Show dismissed").check()
    button(lesson, "Make it a fact").click()
    expect(page.locator(".change-entry .tag")).to_have_text(["Dismissed", "Fact"])


def test_a_change_of_a_fact_is_dismissed_once(page, keyword_memory):
    for value, time in (("12", "2026-03-01"), ("15", "2026-03-08")):
        keyword_memory.remember(f"It is {value}.", subject="Ferry", attribute="fare", value=value, time=time)
    page.goto("/changes")
    ferry = entry(page, "Ferry, fare")
    expect(ferry).to_contain_text("12 → 15")
    expect(ferry.locator(".tag")).to_have_text("Fact")
    button(ferry, "Not a change").click()
    expect(ferry.get_by_role("status")).to_have_text("Dismissed.")
    expect(ferry.get_by_role("button")).to_have_count(0)
    assert sorted(fact.value for fact in keyword_memory.facts()) == ["12", "15"]


def test_stored_text_stays_text_and_goes_when_it_is_forgotten(page, keyword_memory, add_change):
    old, new = (f"The code is {HOSTILE}", HOSTILE), ("It is **4711** now.", "**4711**")
    later = add_change("code", old, new, "2025-05-01", author=HOSTILE)
    page.allowed.append("404")
    page.set_viewport_size(PHONE)
    page.goto("/changes")
    expect(page.locator(".change-entry h3")).to_contain_text(f"Code: {HOSTILE} → **4711**")
    page.audit()
    button(page, "Dismiss").click()
    expect(page.get_by_text("Dismissed.")).to_be_visible()
    keyword_memory.forget(later)
    expect(page.get_by_text("No changes found")).to_be_visible()


def test_a_long_list_is_paged(page, add_change):
    for number in range(61):
        add_change("fee", (f"The fee {number} is £5.", "£5"), (f"Fee {number} is £6 now.", "£6"), "2025-05-01")
    page.goto("/changes")
    expect(page.locator(".change-entry")).to_have_count(60)
    button(page, "Show more").click()
    expect(page.locator(".change-entry")).to_have_count(61)


def test_the_search_goes_on_until_it_has_a_note_or_the_view_is_left(page, add_change):
    calls = []
    page.route(FIND, lambda route: calls.append(route))

    def next_call():
        while not calls:
            page.wait_for_timeout(20)
        return calls.pop()

    def expect_no_call():
        page.wait_for_timeout(300)
        assert calls == []

    page.allowed.append("500")
    page.goto("/changes")
    next_call().fulfill(json={"waiting": 1234, "notes": []})
    expect(page.get_by_text("Looking through about 1,200 new passages")).to_be_visible()
    add_change("fee", ("The fee is £5.", "£5"), ("It is £6 now.", "£6"), "2025-05-01")
    next_call().fulfill(status=500, json={"error": "The disk is full."})
    expect(entry(page, "Fee")).to_be_visible()
    button(page.get_by_role("alert"), "Try again").click()
    next_call().fulfill(json={"waiting": 900, "notes": ["Only changes of facts are listed."]})
    expect(page.locator(".note")).to_have_text("Only changes of facts are listed.")
    page.audit()
    expect_no_call()
    page.reload()
    under_way = next_call()
    page.get_by_role("link", name="Facts", exact=True).click()
    expect(page.get_by_role("heading", name="Facts")).to_be_visible()
    under_way.fulfill(json={"waiting": 800, "notes": []})
    expect_no_call()


def test_the_inbox_asks_whether_a_fact_has_changed(page, keyword_memory, two_doubts):
    page.goto("/facts")
    page.get_by_role("link", name="Inbox 2").click()
    expect(page.get_by_role("heading", name="Has this changed?")).to_have_count(2)
    choir = page.locator(".card").filter(has_text="chapel")
    expect(choir.locator(".tag")).to_have_text("In doubt")
    expect(choir).to_contain_text("Said later, on 5 Mar 2026")
    page.audit()
    choir.get_by_role("link", name="Mia has the key.").click()
    expect(page.get_by_role("dialog")).to_contain_text("Choir › key")
    page.keyboard.press("Escape")
    page.set_viewport_size(PHONE)
    page.audit()
    button(choir, "It has changed").click()
    expect(choir).to_have_count(0)
    button(page, "It is still true").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert sorted(fact.value for fact in keyword_memory.facts()) == ["Mia", "blue", "varnish"]


def test_a_statement_shows_what_it_may_have_changed_until_that_is_settled(page, api, keyword_memory, two_doubts):
    boat, varnish = (next(f for f in api.get("/facts").json() if f["value"] == value) for value in ("blue", "varnish"))
    observation = varnish["id"].replace("fact", "observation")
    verdict = {"observation": observation, "fact": varnish, "retired": [], "doubted": [boat]}
    page.route("**/api/facts", lambda route: route.fulfill(json=[verdict]))
    page.goto("/facts")
    page.get_by_label("Something to remember").fill(varnish["text"])
    page.keyboard.press("Enter")
    learnt = page.locator(".learnt")
    expect(learnt).to_contain_text("That may have changed: The boat is blue.")
    expect(learnt.get_by_role("link", name="Answer in the Inbox")).to_have_attribute("href", "/facts/inbox")
    page.audit()
    keyword_memory.dismiss_change(boat["id"])
    expect(learnt).not_to_contain_text("may have changed")


def test_an_answer_marks_a_fact_in_doubt_and_repeats_a_note_as_text(page, keyword_memory, two_doubts):
    keyword_memory.config.set("answer.reader", "off")
    page.goto("/")
    ask(page, "What colour is the boat?")
    expect(page).to_have_url("/chats/chat_1")
    page.reload()
    expect(page.locator(".quotation > .quiet")).to_contain_text(["In doubt", "Said later, and may have changed that"])
    expect(page.locator(".quotation blockquote")).to_have_text(["The boat is blue.", "The boat needs varnish."])
    page.audit()
    ask(page, "Remember that *stars* and `ticks` matter.")
    noted = page.locator(".reply").filter(has_text="Noted.")
    expect(noted).to_contain_text("Noted. Kept as a note: “")
    expect(noted).to_contain_text("*stars* and `ticks` matter")
