from devices import PASSPHRASE, batch_files, device
from playwright.sync_api import expect


def test_sync_is_set_up_watched_and_stopped_in_the_app(page, keyword_memory, tmp_path):
    remote = tmp_path / "remote"
    page.allowed.append("409")
    with device(tmp_path / "desktop") as desktop:
        desktop.add({"text": "From the desktop."})
        desktop.sync(remote, PASSPHRASE)
        page.goto("/settings/sync")
        page.get_by_label("Where").fill(str(remote))
        for typed in ("not that one", PASSPHRASE):
            page.get_by_label("Sync passphrase").fill(typed)
            page.get_by_label("Once more").fill(typed)
            page.get_by_role("button", name="Start syncing").click()
            if typed != PASSPHRASE:
                expect(page.get_by_role("alert")).to_contain_text("not the passphrase")
        expect(page.get_by_role("listitem").filter(has_text="desktop")).to_contain_text("Last sent")
        assert keyword_memory.search("desktop").hits

        desktop.add({"text": "It will be spoilt."})
        before = set(batch_files(remote))
        desktop.sync()
    [spoilt] = set(batch_files(remote)) - before
    spoilt.write_bytes(b"spoilt")
    page.get_by_role("button", name="Sync now").click()
    expect(page.get_by_role("link", name="Sync is failing")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("Batch 2 from desktop")
    page.audit()
    page.get_by_role("button", name="Stop syncing…").click()
    page.get_by_role("dialog").get_by_role("button", name="Stop syncing").click()
    expect(page.get_by_role("heading", name="Sync is off")).to_be_visible()


def test_the_app_asks_before_it_starts_a_new_remote(page, tmp_path):
    page.allowed.append("404")
    with device(tmp_path / "desktop") as desktop:
        desktop.sync(tmp_path / "remote", PASSPHRASE)
    page.goto("/settings/sync")
    page.get_by_label("Where").fill(str(tmp_path / "remoet"))
    for label in ("Sync passphrase", "Once more"):
        page.get_by_label(label).fill(PASSPHRASE)
    page.get_by_role("button", name="Start syncing").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"Did you mean {tmp_path / 'remote'}?")
    assert not (tmp_path / "remoet").exists()
    page.get_by_role("button", name="This is my first device").click()
    expect(page.get_by_role("heading", name="Sync is on")).to_be_visible()


def test_the_example_does_not_sync_and_a_folder_needs_its_whole_path(api, tmp_path):
    body = {"remote": str(tmp_path / "remote"), "passphrase": PASSPHRASE}
    assert "made up" in api.post("/sync", json=body, headers={"x-stilltrue-example": "1"}).json()["error"]
    assert "whole path" in api.post("/sync", json=body | {"remote": "remote"}).json()["error"]
    assert api.get("/sync").json() is None and not (tmp_path / "remote").exists()
