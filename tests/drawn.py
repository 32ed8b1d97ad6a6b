"""A desktop that a test draws, and a real recorder that polls it on the test's own clock."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from stilltrue.capture.displays import ScreenRect, Screenshot, Window
from stilltrue.capture.recorder import POLL_INTERVAL_SECONDS, Recorder
from stilltrue.clock import to_micros

LINE = 24


@cache
def font(size=16):
    return ImageFont.truetype("DejaVuSans.ttf", size)


def drawing(text, size=(800, 300), dark=False, top=44):
    picture = Image.new("RGB", size, "#1e1e1e" if dark else "white")
    for row, line in enumerate(text.splitlines()):
        ImageDraw.Draw(picture).text((12, top + row * LINE), line, "#d4d4d4" if dark else "#202020", font())
    return picture


def read_again(memory, png):
    """Return all the text that OCR finds in a picture, with no redaction."""
    from stilltrue.models import ocr
    from stilltrue.sources.pictures import layout, photos

    grey = np.asarray(Image.open(io.BytesIO(png)).convert("L"))
    return "\n".join(map(layout.line_text, photos.recognize_lines(grey, ocr.create_engine(memory.config))))


class FakeDisplay:
    """A fake `Display` whose windows the test draws."""

    def __init__(self, size=(1000, 600)):
        self.monitors = {"main": ScreenRect(0, 0, *size)}
        self.idle, self.locked, self.tells_windows = 0, False, True
        self._shown = {}

    def show(self, number, app, title, text, area=(0, 0, 1000, 600), dark=False, **kind):
        """Show a window in front of the others, with the focus."""
        picture = drawing(text, area[2:], dark) if isinstance(text, str) else text
        self._shown.pop(number, None)
        self._shown[number] = (
            Window(number, app, title, ScreenRect(*area), process=kind.pop("process", number), **kind),
            picture,
        )

    def browse(self, number, title, address, text, area=(0, 0, 1000, 600), tabs=(), badge=""):
        picture = drawing(text, area[2:], top=110)
        pen = ImageDraw.Draw(picture)
        pen.rectangle((0, 0, area[2], 86), "#dde3ea")
        for place, tab in enumerate((title, *tabs)):
            pen.text((40 + 300 * place, 12), tab, "#202020", font(13))
        pen.text((120, 52), address, "#202020", font(15))
        pen.text((area[2] - 130, 52), badge, "#202020", font(14))
        self.show(number, "chromium", f"{title} - Chromium", picture, area)

    def hide(self, number):
        del self._shown[number]

    def take_screenshots(self):
        shots = []
        for name, area in self.monitors.items():
            canvas = Image.new("RGBA", area[2:], "black")
            for window, picture in self._shown.values():
                canvas.paste(picture, (window.area.left - area.left, window.area.top - area.top))
            pixels = np.frombuffer(bytearray(canvas.tobytes("raw", "BGRA")), np.uint8)
            shots.append(Screenshot(name, area, pixels.reshape(canvas.height, canvas.width, 4)))
        return shots

    def windows(self):
        listed = [window for window, _ in reversed(self._shown.values())]
        focused = next((one for one in listed if not (one.is_popup or one.is_panel)), None)
        return [replace(one, has_focus=one is focused) for one in listed] if self.tells_windows else None

    def idle_seconds(self):
        return self.idle

    def is_locked(self):
        return self.locked

    def close(self):
        pass


class RecorderHarness:
    """A real recorder on a drawn desktop. Time passes only in `wait`."""

    def __init__(self, memory, start, size=(1000, 600)):
        self.memory, self.desktop, self.now = memory, FakeDisplay(size), to_micros(start)
        self.recorder = Recorder(memory._database, memory.config, memory._embedding)

    def wait(self, seconds=2 * POLL_INTERVAL_SECONDS, step=POLL_INTERVAL_SECONDS, reads=True):
        for _ in range(0, seconds, step):
            activity = self.recorder.poll_screen(self.desktop, self.now)
            while reads and self.recorder.process_next_frame():
                pass
            self.now += step * 10**6
        with self.memory._database.write() as tx:
            self.recorder.save_focus_spans(tx)
        return activity
