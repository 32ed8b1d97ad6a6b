"""Remake docs/app.png, the README's picture: the app answering questions about the made-up example.

    .venv/bin/python web/build.py
    .venv/bin/python scripts/screenshot.py

It needs the `dev` extra, and Chromium on `PATH`.
"""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

PICTURE = Path(__file__).parent.parent / "docs" / "app.png"
# Each question, with words that show that its answer has arrived.
QUESTIONS = {"Do I need a visa for Norvale?": "e-visa", "How much is my rent?": "€815"}
MAX_BYTES = 150_000


def take_screenshot(url: str, token: str) -> bytes:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )
        page = browser.new_page(
            viewport={"width": 1280, "height": 840}, device_scale_factor=1.5, reduced_motion="reduce"
        )
        page.goto(f"{url}/#token={token}")
        for question, expected in QUESTIONS.items():
            page.get_by_label("Your question").fill(question)
            page.keyboard.press("Enter")
            expect(page.get_by_role("main")).to_contain_text(expected, timeout=120_000)
            expect(page.get_by_role("button", name="Send")).to_be_visible(timeout=120_000)
        page.wait_for_timeout(3000)  # The navigation's counts refresh every two seconds.
        return page.screenshot()


def main() -> None:
    command = [sys.executable, "-m", "stilltrue", "demo", "--web", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())
            screenshot = take_screenshot(address["url"], address["token"])
        finally:
            server.terminate()
    # A palette of 256 colours is enough for the app's flat design, and makes the file much smaller.
    Image.open(io.BytesIO(screenshot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        PICTURE, optimize=True
    )
    if PICTURE.stat().st_size > MAX_BYTES:
        sys.exit(f"{PICTURE} is over {MAX_BYTES:,} bytes. Use a smaller viewport.")


if __name__ == "__main__":
    main()
