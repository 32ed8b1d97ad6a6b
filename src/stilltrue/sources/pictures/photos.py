"""Find and read the lines in an image file, which may be a screenshot or a photo of a page."""

import cv2
import numpy as np
from PIL import Image

from stilltrue.models.ocr import GreyImage, OcrEngine, OcrLine
from stilltrue.models.ocr.rapid import RapidOcrEngine
from stilltrue.sources.pictures import line_detection
from stilltrue.sources.pictures.line_recognition import MAX_LINES, CachedLineRecognizer

# The share of equal neighbours above which a picture was drawn by a program.
_MIN_RENDERED_SHARE = 0.6
_USUAL_HEIGHT = 20
MIN_SIDE = 8


def recognize_lines(grey: GreyImage, engine: OcrEngine) -> list[OcrLine]:
    if min(grey.shape) < MIN_SIDE:
        return []
    is_rendered = (grey[:, 1:] == grey[:, :-1]).mean() > _MIN_RENDERED_SHARE
    # Whichever engine is chosen, RapidOCR reads a photo, since Tesseract misses much of one.
    if slant := _skew_angle(grey):
        upright = Image.fromarray(grey).rotate(slant, Image.Resampling.BICUBIC, True, fillcolor=int(grey.mean()))
        lines = RapidOcrEngine().read_page(np.asarray(upright))
        # A word or two on an empty page can seem slanted, and RapidOCR can overlook them.
        return lines or (_read_rendered_image(grey, engine) if is_rendered else [])
    return (_read_rendered_image(grey, engine) if is_rendered else []) or RapidOcrEngine().read_page(grey)


def _read_rendered_image(grey: GreyImage, engine: OcrEngine) -> list[OcrLine]:
    boxes, photos = line_detection.find_lines_and_photos(grey)
    if boxes and (scale := float(np.median([box.bottom - box.top for box in boxes])) / _USUAL_HEIGHT) > 1.3:
        boxes, photos = line_detection.find_lines_and_photos(grey, scale=scale)
    if len(boxes) > MAX_LINES * max(grey.size / 8e6, 1):
        return []
    reader, photo_reader = CachedLineRecognizer(engine), CachedLineRecognizer(RapidOcrEngine())
    lines = reader.read_lines(grey, boxes)
    return lines + [line for photo in photos for line in photo_reader.read_photo(grey, photo, may_read=True) or ()]


def _skew_angle(grey: GreyImage) -> float:
    """Return the rotation in degrees after which the pixel rows differ most in their count of edges."""
    shrink = min(800 / max(grey.shape), 1)
    small = cv2.resize(grey, [max(round(side * shrink), 2) for side in grey.shape[::-1]], interpolation=cv2.INTER_AREA)
    y, x = np.nonzero(cv2.absdiff(small[:, 1:], small[:, :-1]) > 20)
    if len(y) < 200:
        return 0

    def sharpness(degrees: float) -> float:
        rows = np.bincount(np.rint(y - x * np.tan(np.radians(degrees))).astype(np.int64) + 800)
        return float(np.square(np.diff(rows)).sum())

    return max(sorted((step / 4 for step in range(-80, 81)), key=abs), key=sharpness)
