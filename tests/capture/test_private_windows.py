"""Private windows in other languages. `toolbars/` has screenshots of Chromium 156, with their zoom in per cent."""

import json
import plistlib
from importlib.resources import files
from pathlib import Path

import pytest
from drawn import RecorderHarness, drawing, font
from PIL import Image, ImageDraw

from stilltrue.capture.displays import ScreenRect, Window, safari
from stilltrue.capture.privacy.exclusions import ExclusionRules
from stilltrue.capture.privacy.private_windows import is_private_badge

PAGE = "The safe opens with marmalade and zeppelin"
AREA = ScreenRect(0, 25, 1000, 600)
TRANSLATIONS = json.loads((files("stilltrue.capture.privacy") / "private_windows.json").read_text(encoding="utf-8"))


def is_hidden(title):
    return ExclusionRules([]).excludes_window(Window(1, "firefox", title, AREA))


@pytest.mark.parametrize("brand", ["Mozilla Firefox", "LibreWolf"])
def test_firefoxs_private_title_is_known_in_every_locale(brand):
    titles = [title.format(brand=brand) for own in TRANSLATIONS["firefox titles"].values() for title in own]
    assert len(titles) > 200 and [title for title in titles if not is_hidden(f"Gifts — {title}")] == []
    assert not any(is_hidden(f"{page} — {brand}") for page in ("Gifts", "Private schools", "Просмотр фильмов"))


def test_a_private_firefox_window_in_russian_is_not_recorded(harness, text):
    harness.desktop.show(1, "firefox-esr", "Паромы — Mozilla Firefox", "The ferry leaves hourly", (0, 0, 1000, 300))
    harness.desktop.show(2, "firefox-esr", "Подарки — Приватный просмотр Mozilla Firefox", PAGE, (0, 300, 1000, 300))
    harness.wait()
    assert "ferry" in text() and "zeppelin" not in text() and "Подарки" not in text()


def test_every_badge_is_known_with_a_count_of_windows_and_a_misread_icon():
    locales = [*TRANSLATIONS["chromium badges"].values(), *TRANSLATIONS["firefox badges"].values()]
    badges = [badge.replace("#", "2") for own in locales for badge in own]
    assert [badge for badge in badges if not (is_private_badge(badge) and is_private_badge(f"& {badge} :"))] == []
    assert not any(map(is_private_badge, ("Incognito mode explained", "Private schools", "Gizli")))


@pytest.mark.parametrize(
    ("toolbar", "tells_windows"),
    [
        ("private-russian-100", True),
        ("private-arabic-100", True),
        ("private-greek-125", True),
        ("ordinary-russian-100", True),
        ("private-popup-100", True),
        ("ordinary-popup-100", True),
        ("private-russian-100", False),
        ("ordinary-russian-100", False),
    ],
)
def test_chromiums_private_window_is_known_though_ocr_cannot_read_its_badge(
    keyword_memory, text, toolbar, tells_windows
):
    harness = RecorderHarness(keyword_memory, keyword_memory.status().recording.now, (1250, 400))
    strip = Image.open(Path(__file__).with_name("toolbars") / f"{toolbar}.png")
    window = drawing(PAGE, (strip.width, 400), top=200)
    window.paste(strip)
    harness.desktop.tells_windows = tells_windows
    harness.desktop.show(1, "chromium", "Gifts - Chromium", window, (0, 0, strip.width, 400))
    harness.wait()
    assert ("zeppelin" in text()) == toolbar.startswith("ordinary")


@pytest.mark.parametrize(("top", "is_recorded"), [(52, False), (12, True)])
def test_private_on_the_left_is_a_badge_beside_the_address_and_a_tab_above_it(harness, text, top, is_recorded):
    window = drawing(PAGE, (1000, 600), top=150)
    ImageDraw.Draw(window).text((110, top), "Private", "#202020", font(14))
    ImageDraw.Draw(window).text((440, 52), "shop.example", "#202020", font(15))
    harness.desktop.show(1, "Safari", "Gifts", window)
    harness.wait()
    assert ("zeppelin" in text()) == is_recorded


def test_a_full_screen_browser_is_recorded_only_once_its_toolbar_has_been_seen(harness, text):
    [screen] = harness.desktop.monitors.values()
    harness.desktop.show(1, "chromium", "Gifts - Chromium", drawing(PAGE, screen[2:], top=200), screen)
    harness.wait()
    assert "zeppelin" not in text()
    harness.desktop.browse(1, "Gifts", "shop.example", "The ferry leaves hourly", screen)
    harness.wait()
    harness.desktop.show(1, "chromium", "Gifts - Chromium", drawing(PAGE, screen[2:], top=200), screen)
    harness.wait()
    assert "zeppelin" in text()


@pytest.fixture(params=["de.lproj/Localizable.strings", "Localizable.loctable"])
def private_titles(tmp_path, request):
    """From a made-up translation, in each of the two forms that macOS keeps one in."""
    table = {"%@, Private Browsing": "%@, „Privates Surfen“", "Private Browsing (window title)": "Privates Surfen"}
    (path := tmp_path / request.param).parent.mkdir(exist_ok=True)
    path.write_bytes(plistlib.dumps({"de": table} if path.suffix == ".loctable" else table, fmt=plistlib.FMT_BINARY))
    return safari.private_title_pattern(tmp_path)


def is_safari_hidden(titles, private_titles):
    windows = [Window(1, "Safari", "Gifts", AREA, 7), Window(2, "Notes", "Gifts", AREA, 8)]
    browser, other = map(
        ExclusionRules([]).excludes_window, safari.flag_private_windows(windows, lambda _: titles, private_titles)
    )
    assert not other
    return browser


def test_safari_is_recorded_only_where_its_accessibility_title_is_an_ordinary_one(private_titles):
    ordinary, elsewhere = (AREA._replace(width=999), "Gifts"), (AREA._replace(left=40), "Gifts, Private Browsing")
    assert not is_safari_hidden([ordinary, elsewhere], private_titles)
    for title in ("Gifts, „Privates Surfen“", "Privates Surfen", "\u200fGifts, Private Browsing", ""):
        assert is_safari_hidden([ordinary, (AREA, title)], private_titles)
    assert is_safari_hidden([], private_titles)


def test_safari_is_masked_if_its_translations_cannot_be_read(tmp_path):
    (tmp_path / "Localizable.loctable").write_bytes(b"<?xml cut short")
    assert is_safari_hidden([(AREA, "Gifts")], safari.private_title_pattern(tmp_path))
