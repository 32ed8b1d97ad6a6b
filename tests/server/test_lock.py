import pytest
from devices import CHEAP
from playwright.sync_api import expect
from secret_service import secret_service

from stilltrue import Memory
from stilltrue.store.database_file import keys

PHRASE = "a made-up passphrase"


@pytest.fixture(autouse=True)
def quick_keys(monkeypatch):
    monkeypatch.setattr(keys, "_COST", CHEAP)


@pytest.fixture
def service(monkeypatch, missing):
    with secret_service(monkeypatch, missing) as service:
        yield service


@pytest.mark.parametrize("key_mode", ["passphrase", "keychain"])
def test_no_request_changes_a_lock_without_its_secret(api, keyword_memory, home, service, monkeypatch, key_mode):
    locked = api.post("/lock", json={"passphrase": PHRASE} if key_mode == "passphrase" else {"keychain": True}).json()
    secret, before = locked["recovery_key"] or PHRASE, (home / "key").read_bytes()
    monkeypatch.setenv("STILLTRUE_PASSPHRASE", secret)  # As for the server behind the desktop's window.
    assert api.delete("/lock").status_code == 400
    for method, change in (("DELETE", {}), ("POST", {"keychain": True}), ("POST", {"passphrase": "one of my own"})):
        for current, status in ((None, 400), ("", 400), ("a guess", 409)):
            assert api.request(method, "/lock", json=change | {"current": current}).status_code == status
    assert (home / "key").read_bytes() == before and api.get("/status").json()["recovery_key"] is None
    assert api.request("DELETE", "/lock", json={"current": secret}).json()["key"] == "file"
    assert service.entries() == {}


def test_the_app_moves_the_key_at_its_first_use_and_removes_the_lock_only_with_the_recovery_key(
    page, keyword_memory, home, service, tmp_path, monkeypatch
):
    page.allowed.append("409")
    monkeypatch.setenv("HOME", str(tmp_path))
    page.goto("/settings/privacy")
    recovery_key = page.get_by_label("Your recovery key").input_value()
    page.audit()
    move = page.get_by_role("dialog").get_by_role("button", name="Use the keychain")
    move.click()
    assert service.entries() == {}
    page.get_by_label("I have saved it").check()
    move.click()
    expect(page.get_by_role("heading", name="Locked with the system's keychain")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    service.reset()
    Memory(home, passphrase=recovery_key).close()

    page.get_by_role("button", name="Remove the lock…").click()
    for typed in ("a guess", recovery_key):
        page.get_by_label("Current recovery key").fill(typed)
        page.get_by_role("dialog").get_by_role("button", name="Remove the lock").click()
        if typed != recovery_key:
            expect(page.get_by_role("alert")).to_contain_text("not the recovery key")
    expect(page.get_by_role("heading", name="Not locked")).to_be_visible()

    keyword_memory.config.set("model.provider", "openai")
    page.goto("/settings/models")
    page.get_by_label("API key").fill("sk-made-up")
    page.get_by_role("button", name="Keep it in the keychain").click()
    expect(page.get_by_text("One is in the system's keychain", exact=True)).to_be_visible()
    assert service.entries() == {"OPENAI_API_KEY": "sk-made-up"}


def test_with_no_keychain_the_app_says_where_the_key_is_until_it_is_told_not_to(page, api, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    page.goto("/search")
    page.get_by_role("button", name="Leave it").click()
    expect(page.get_by_text("The key is in a file")).to_have_count(0)
    assert api.get("/lock/offer").json()["kind"] is None
