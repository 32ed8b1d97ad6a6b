"""The app gets advice that names its controls, and every other caller gets the terminal's."""

import json

import pytest

APP = {"X-Stilltrue-App": "1"}


@pytest.mark.parametrize(
    ("headers", "advice"), [(APP, "Facts lists them all."), ({}, "`stilltrue facts --retired` lists them all.")]
)
def test_an_error_has_its_code_its_parts_and_the_callers_advice(api, headers, advice):
    assert api.get("/facts/fact_4", headers=headers).json() == {
        "error": f"There is no fact_4 here. {advice}",
        "code": "unknown_fact_history",
        "parts": {"number": 4},
    }


def test_the_command_line_prints_the_same_failure_as_the_api(api, cli):
    assert json.loads(cli("why", "fact_4", "--json").stdout) == api.get("/facts/fact_4").json()


def test_an_error_with_one_wording_has_the_code_of_its_kind(api):
    codes = [api.get(route).json()["code"] for route in ("/show/chunk_9", "/search?limit=many", "/nothing")]
    assert codes == ["not_found", "usage", "not_found"]


def test_the_apps_wording_does_not_reach_the_next_request(api):
    [in_app] = api.get("/search?q=harbour", headers=APP).json()["notes"]
    [by_default] = api.get("/search?q=harbour").json()["notes"]
    assert "under Settings" in in_app and "`stilltrue add`" in by_default


def test_a_stream_is_worded_for_the_app_and_a_skipped_file_has_its_code(api):
    reply = api.post("/files?name=log.csv", content="date,text\n03/04/2026,Met Ana\n", headers=APP)
    [skipped] = json.loads(reply.text.rpartition("data: ")[2])["skipped"]
    assert skipped["code"] == "ambiguous_date_order" and skipped["reason"].endswith("settles that.")


def test_a_stored_sync_fault_is_worded_for_whoever_reads_it(api, keyword_memory, tmp_path):
    remote = tmp_path / "remote"
    api.post("/sync", json={"remote": str(remote), "passphrase": "made-up secret", "create": True}).raise_for_status()
    [key_file] = remote.rglob("stilltrue.key")
    key_file.write_text("damaged")
    assert api.post("/sync", json={}, headers=APP).json()["code"] == "sync_key_damaged"
    assert "change the passphrase" in api.get("/sync", headers=APP).json()["faults"][0]
    assert "run `stilltrue sync --new-passphrase`" in keyword_memory.syncing.status().faults[0]
