"""Unticking in the preview, and the question about a dropped file's version. All of it is made up."""

from devices import texts
from playwright.sync_api import expect


def test_only_what_is_ticked_in_the_preview_is_erased(page, keyword_memory):
    keyword_memory.add([{"text": f"Tom called {number} times. Buy tomatoes."} for number in range(7)])
    keyword_memory.add({"text": "On my way.", "author": "Tom Reed"})
    page.goto("/settings/forget")
    page.get_by_label("Containing").fill("tom")
    page.get_by_role("button", name="Show what would go").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("listitem").filter(has_text="Tom called")).to_have_count(7)
    dialog.get_by_role("checkbox", name="It is in the name of the author").uncheck()
    dialog.get_by_label("Tom called 3 times.").uncheck()
    expect(dialog.get_by_role("status")).to_contain_text("6 passages")
    page.audit()
    keyword_memory.add({"text": "Tom wrote meanwhile."})
    dialog.get_by_role("button", name="Erase").click()
    expect(page.get_by_text("Erased 6 passages.")).to_be_visible()
    assert set(texts(keyword_memory)) == {
        *("Buy tomatoes.", "On my way.", "Tom called 3 times. Buy tomatoes.", "Tom wrote meanwhile.")
    }
    page.get_by_text("Let a forgotten text into imports again").click()
    page.get_by_label("The forgotten text").fill("Tom")
    page.get_by_role("button", name="Let it in").click()
    expect(page.get_by_text("Later imports may have it.")).to_be_visible()
    assert keyword_memory.add({"text": "Tom is back."}).added == 1


def test_a_dropped_file_of_a_known_name_is_asked_about(page, keyword_memory):
    page.goto("/settings/sources")
    for text in ("The plumber wants £85.", "A bill from the dentist."):
        file = {"name": "invoice.txt", "mimeType": "text/plain", "buffer": text.encode()}
        page.locator(".drop input").set_input_files(file)
        expect(page.get_by_text("Added 1 passage.")).to_be_visible()
    expect(page.get_by_text("a new version of the invoice.txt")).to_be_visible()
    page.get_by_role("button", name="Replace the older one").click()
    expect(page.get_by_text("Removed the older version's 1 passage.")).to_be_visible()
    assert texts(keyword_memory) == ["A bill from the dentist."]
