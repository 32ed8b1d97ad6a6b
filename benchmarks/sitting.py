"""A scripted stretch at a real desktop: reading, scrolling, typing and idling. It notes which words were shown."""

import inspect
import io
import json
import random
import re
import shlex
import sys
import threading
import time
from collections import defaultdict
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from itertools import groupby
from pathlib import Path

import numpy as np
from corpora import corpora
from PIL import Image

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from screens import Screen

SECONDS_SHOWN, ROWS, COLUMNS = 5, 27, 76
_MODULES = "argparse zipfile tarfile difflib mailbox calendar smtplib pprint shutil logging configparser".split()
_FONTS = ["16px/1.6 sans-serif", "18px/1.5 serif", "14px/1.45 sans-serif"]
_THEMES = {"light": ("#fff", "#202122", "#3366cc", "#f3f4f6"), "dark": ("#16181d", "#c9cdd4", "#7aa7f0", "#23262e")}
_PAGE = """<!doctype html><meta charset="utf-8"><title>{title}</title>
<style>body{{background:{0};color:{1};font:{font};margin:0;display:flex}} a{{color:{2}}} main{{padding:0 40px}}
nav{{background:{3};flex:0 0 190px;padding:16px;font-size:13px;position:sticky;top:0;height:100vh}}
nav a{{display:block;margin:9px 0;text-decoration:none}} img{{float:right;margin:0 0 12px 20px}}</style>
<nav>{links}</nav><main><h1>{title}</h1><img src="/photo{number}">{body}</main>
<script>setInterval(() => {{
  const seen = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  for (let node; (node = walker.nextNode()); )
    for (const word of node.data.matchAll(/\\S+/g)) {{
      range.setStart(node, word.index); range.setEnd(node, word.index + word[0].length);
      const box = range.getBoundingClientRect();
      if (box.width && box.top >= 0 && box.bottom <= innerHeight) seen.push(word[0]);
    }}
  fetch("/", {{method: "POST", body: JSON.stringify([document.title, "{theme}", seen.join(" ")])}});
}}, 500)</script>"""


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.lower()))


class Sitting:
    """A browser on the left, and a light and a dark terminal on the right. Each busy minute brings a new article."""

    def __init__(self, folder: Path) -> None:
        records = next(corpora("xquad")).records
        self._articles = [(title, [r["text"] for r in some]) for title, some in groupby(records, lambda r: r["title"])]
        self.shown: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        """By app, theme and title: the words that stayed long enough."""
        self._since: dict[tuple[str, str], float] = {}
        self._server = self._serve()
        self.screen = screen = Screen(folder)
        screen.open("1920x1080")
        for theme, top in (("light", 0), ("dark", 540)):
            shell = f"cd {shlex.quote(str(folder))}; PS1='ana@laptop:~$ ' exec sh"
            screen.terminal(theme, shell, f"{COLUMNS}x{ROWS}+1226+{top}", dark=theme == "dark")
        screen.browser("about:blank", size=(1220, 1080))
        screen.focus(".* - Chromium")

    def close(self) -> None:
        self.screen.close()
        self._server.shutdown()

    def minute(self, number: int) -> None:
        """Every fourth is idle."""
        if number % 4 == 3:
            time.sleep(60)
        else:
            self._work(number - number // 4)

    def _work(self, number: int) -> None:
        end, screen, theme = time.monotonic() + 60, self.screen, ("light", "dark")[number % 2]
        screen.press(".* - Chromium", "ctrl+l")
        screen.do("type", f"wiki.example:{self._server.server_port}/{number}\n")
        screen.do("mousemove", 700, 1000)
        for seconds, button, notches in ((10, 5, 3), (7, 5, 4), (7, 4, 2), (3, 5, 5)):
            time.sleep(seconds)
            screen.do("click", "--repeat", notches, "--delay", 150, button)
        time.sleep(6)
        source = inspect.getsource(import_module(_MODULES[number % len(_MODULES)])).splitlines()
        lines = [line[: COLUMNS - 1] for line in source[150 + 30 * number % 480 :][: ROWS - 3]]
        (screen.folder / "listing.py").write_text("\n".join(lines) + "\n")
        typed = f"cat listing.py # {' '.join(re.findall('[a-z]{3,}', self._article(number + 7)[1][0].lower())[:6])}"
        screen.focus(theme)
        screen.do("type", "--delay", 250, typed + "\n")
        self.shown["terminal", theme, theme] |= words_in("\n".join([typed, *lines]))
        time.sleep(max(end - time.monotonic(), SECONDS_SHOWN + 1))

    def _article(self, number: int) -> tuple[str, list[str]]:
        title, sentences = self._articles[number % len(self._articles)]
        return title.replace("_", " "), sentences

    def _page(self, number: int) -> bytes:
        draw, theme = random.Random(number), ("light", "dark")[number % 2]
        sentences = [one for more in range(3) for one in self._article(3 * number + more)[1]]

        def styled(word: str) -> str:
            return draw.choices(["{}", '<a href="#">{}</a>', "<b>{}</b>", "<i>{}</i>"], [90, 6, 2, 2])[0].format(word)

        paragraphs = (" ".join(sentences[start : start + 3]) for start in range(0, len(sentences), 3))
        body = "".join(f"<p>{' '.join(map(styled, escape(text).split()))}</p>" for text in paragraphs)
        links = "".join(f'<a href="#">{escape(self._article(other)[0])}</a>' for other in range(12))
        title, font = escape(self._article(3 * number)[0]), _FONTS[number % len(_FONTS)]
        return _PAGE.format(
            *_THEMES[theme], title=title, font=font, links=links, body=body, number=number, theme=theme
        ).encode()

    def _hear(self, title: str, theme: str, text: str) -> None:
        now = time.monotonic()
        self._since = {(title, word): self._since.get((title, word), now) for word in words_in(text)}
        self.shown["browser", theme, title] |= {w for (_, w), at in self._since.items() if now - at >= SECONDS_SHOWN}

    def _serve(self) -> ThreadingHTTPServer:
        sitting = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                number, is_photo = int(re.sub(r"\D", "", self.path) or 0), "photo" in self.path
                self.send_response(200)
                self.send_header("Content-Type", "image/jpeg" if is_photo else "text/html")
                self.end_headers()
                self.wfile.write(_photo(number) if is_photo else sitting._page(number))

            def do_POST(self) -> None:
                sitting._hear(*json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server


def _photo(seed: int) -> bytes:
    """Noise whose detail falls off with its frequency, as a photograph's does."""
    draw, (y, x) = np.random.default_rng(seed), np.meshgrid(np.fft.fftfreq(240), np.fft.fftfreq(340), indexing="ij")
    planes = np.fft.ifft2(np.fft.fft2(draw.normal(size=(4, 240, 340))) / (np.hypot(x, y) + 0.004) ** 1.1).real
    pixels = 125 + (planes[0] + 0.4 * planes[1:]) * 45 / planes[0].std()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8).transpose(1, 2, 0)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()
