import pytest
from servers.json_service import HANG_UP, JsonService, Reply

from stilltrue.desktop.background import has_background_work
from stilltrue.server.discovery import ServerAddress


@pytest.mark.parametrize(
    ("reply", "is_working"),
    [
        (Reply(200, {"watches": 0, "recording": {"state": "off"}}), False),
        (Reply(200, {"watches": 1, "recording": {"state": "off"}}), True),
        (Reply(401, {"error": "No token."}), True),
        (HANG_UP, True),
    ],
)
def test_only_a_server_that_reports_no_work_is_idle_and_no_proxy_gets_the_token(monkeypatch, reply, is_working):
    with JsonService() as server, JsonService() as proxy:
        for name, value in {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
        server.faults = [reply]
        assert has_background_work(ServerAddress(server.url, "token")) == is_working
        assert server.requests[0].headers["Authorization"] == "Bearer token" and proxy.requests == []
