import shutil
import sys
import threading
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright
from screens import POPUPS

from stilltrue.clock import Clock
from stilltrue.server import process, web_app
from stilltrue.server.app import create_api
from stilltrue.server.context import ServerState
from stilltrue.server.security import SecurityMiddleware

AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"
# This flag replaces Playwright's own, so it repeats those of its features that bear on these tests.
WITHOUT = (
    f"--disable-features={POPUPS},AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,PaintHolding,"
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch"
)
# Describing each element that passes, and sending that here, would take longer than the rules do.
VIOLATIONS = "async options => (await axe.run({...options, resultTypes: ['violations']})).violations"


@pytest.fixture(scope="session")
def shared_application():
    """Replace `create_app`. FastAPI takes a second to prepare the routes, so the test servers share them."""
    routes = create_api()

    def shared(state, token, logins):
        routes.state.server, routes.state.logins = state, logins
        return SecurityMiddleware(routes, token)

    return shared


@pytest.fixture
def server(keyword_memory, shared_application):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process, "create_app", shared_application)
        running = process.AppServer(ServerState(keyword_memory, Clock("2026-03-09T12:00")), 0)
    interval = sys.getswitchinterval()
    thread = threading.Thread(target=running.run)
    thread.start()
    yield running
    running.stop()
    thread.join()
    sys.setswitchinterval(interval)


@pytest.fixture
def api(server):
    bearer = {"Authorization": f"Bearer {server.address.token}"}
    with httpx2.Client(base_url=f"{server.address.url}/api", headers=bearer, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def browser(missing):
    program = shutil.which("chromium") or missing("Chromium is not installed. scripts/debian installs it in CI.")
    if not (web_app.is_app_built() and AXE.is_file()):
        missing("The web app is not built. `python web/build.py` builds it.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", WITHOUT]
        )


@pytest.fixture
def page(browser, server):
    """Logged in. The test fails on a console error, a dialog, or a request to anywhere else.

    `page.allowed` holds the errors that it expects, and `page.audit()` runs axe in both themes.
    """
    context = browser.new_context(base_url=server.address.url, reduced_motion="reduce")
    page, faults = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(server.address.url) or faults.append(request.url))

    def audit():
        expect(page.locator(".waiting")).to_have_count(0)
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text() + ";0")
        for scheme, only in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
            page.emulate_media(color_scheme=scheme)
            found = page.evaluate(VIOLATIONS, only)
            serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
            assert [(scheme, fault["id"], fault["nodes"][0]["html"]) for fault in serious] == []
        assert page.evaluate("[...document.querySelectorAll('html, main')].every(e => e.scrollWidth <= e.clientWidth)")

    page.audit, page.allowed = audit, []
    page.goto(f"/settings/general#token={server.address.token}")
    expect(page.get_by_role("heading", name="Preferences")).to_be_visible()
    yield page
    context.close()
    assert [fault for fault in faults if not any(part in fault for part in page.allowed)] == []
