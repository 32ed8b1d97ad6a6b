"""Take screenshots with `mss`, on X11, Windows and macOS."""

import mss
import numpy as np
from mss.exception import ScreenShotError

from stilltrue.capture.displays import DisplayError, ScreenRect, Screenshot


class ScreenGrabber:
    def __init__(self) -> None:
        self._mss: mss.MSS | None = None
        self._monitors: list[ScreenRect] = []

    def take_screenshots(self, monitors: list[tuple[str, ScreenRect, float]]) -> list[Screenshot]:
        """Capture the monitors, each given as its name, its area and the scale of its controls in desktop units."""
        if self._monitors != (areas := [area for _, area, _ in monitors]):
            self.close()  # Its buffers are of the old size.
            self._monitors = areas
        try:
            self._mss = self._mss or mss.MSS()
            grabbed = [self._mss.grab(area._asdict()) for area in areas]
        except ScreenShotError as error:
            self.close()
            raise DisplayError(f"The screen cannot be read ({error}). Check that you are logged in to it.") from error
        shots = []
        for (name, area, scale), image in zip(monitors, grabbed, strict=True):
            pixels = np.frombuffer(image.raw, np.uint8).reshape(image.height, image.width, 4)
            shots.append(Screenshot(name, area, pixels, scale * image.width / area.width))
        return shots

    def close(self) -> None:
        if closing := self._mss:
            self._mss = None
            closing.close()
