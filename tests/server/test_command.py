import json
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest
from processes import eventually

from stilltrue.server import web_app
from stilltrue.server.discovery import find_running_server


@contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "stilltrue", *arguments, "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.terminate()


def get(ready, route):
    bearer = {"Authorization": f"Bearer {ready['token']}"}
    return httpx2.get(f"{ready['url']}/api{route}", headers=bearer, trust_env=False, timeout=60).json()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, None])
def test_serve_prints_one_line_is_found_by_others_and_ends_cleanly(home, ending):
    with started("serve", "--port", "0", "--until-input-closes") as (process, ready):
        assert get(ready, "/status")["home"] == str(home) and vars(find_running_server(home)) == ready
        assert (home / "server.json").stat().st_mode & 0o077 == 0
        process.send_signal(ending) if ending else process.stdin.close()
        assert (process.wait(60), process.stdout.read(), find_running_server(home)) == (0, "", None)


def test_ctrl_c_in_an_import_is_reported_to_its_client_and_prints_no_traceback(write, capfd, keyword_memory):
    path = write("long.txt", "".join(f"Paragraph {number}. {'Words. ' * 80}\n\n" for number in range(20_000)))
    with started("serve", "--port", "0") as (process, ready), httpx2.Client(trust_env=False, timeout=60) as client:
        bearer = {"Authorization": f"Bearer {ready['token']}"}
        with client.stream("POST", f"{ready['url']}/api/add", json={"source": str(path)}, headers=bearer) as reply:
            process.send_signal(signal.SIGINT)
            assert "The server was stopped" in reply.read().decode()
        assert process.wait(60) == 0 and "Traceback" not in capfd.readouterr().err
    assert keyword_memory.doctor().checks[0].ok


def test_a_killed_server_is_not_taken_for_a_running_one(home):
    with started("serve", "--port", "0") as (process, _):
        process.kill()
        process.wait()
    assert (home / "server.json").exists() and find_running_server(home) is None


def test_a_second_serve_opens_the_first_with_a_link_that_has_no_token(cli, write, missing):
    web_app.is_app_built() or missing("The web app is not built.")
    browser = write("browser", '#!/bin/sh\necho "$1" >"$0.opened"\n')
    browser.chmod(0o700)
    with started("serve", "--port", "0") as (_, ready):
        assert ready["url"] in cli("serve", env={"BROWSER": str(browser)}).stdout
        assert eventually(browser.with_suffix(".opened").exists)
        url, _, code = browser.with_suffix(".opened").read_text().strip().partition("/#code=")
        assert httpx2.post(f"{url}/login", json={"code": code}, trust_env=False).json() == ready["token"] != code


def test_a_port_that_is_taken_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1], "--json")
    assert done.returncode == 1 and "--port" in json.loads(done.stdout)["error"]


def test_the_demo_serves_the_example_and_touches_no_home(home, model_folder):
    with started("demo", "--web") as (_, ready):
        assert get(ready, "/revision")["is_example"] and get(ready, "/search?q=lighthouse")["hits"]
    assert not home.exists()
