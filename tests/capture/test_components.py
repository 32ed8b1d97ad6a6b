"""The recorder's pure parts, over generated input."""

import random
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.capture import picture_codec
from stilltrue.capture.change_detection import TILE_PIXELS, differing_tiles
from stilltrue.capture.privacy.exclusions import ExclusionRules, parse_exclusion
from stilltrue.models.ocr import OcrWord
from stilltrue.sources.pictures.layout import rows_in_reading_order
from stilltrue.text.secrets.ocr_text import SECRET_PLACEHOLDER, find_ocr_secret_spans, mask_ocr_secrets

sides, seeds = st.integers(1, 90), st.integers(0, 2**32 - 1)


def noise(seed, height, width):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 4), np.uint8)


@given(seeds, sides, sides, st.data())
def test_a_change_of_one_pixel_is_found_in_its_tile(seed, height, width, data):
    before, after = noise(seed, height, width), noise(seed, height, width)
    y, x = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    after[y, x, seed % 3] ^= 1
    assert np.argwhere(differing_tiles(before, after)).tolist() == [[y // TILE_PIXELS, x // TILE_PIXELS]]


@given(seeds, sides, sides, st.lists(st.tuples(st.integers(-40, 40), sides, sides), max_size=4))
def test_a_picture_comes_back_through_scrolls_and_edits(seed, height, width, steps):
    pixels = noise(seed, height, width)
    layers = [picture_codec.encode(pixels, None)]
    for scroll, y, x in steps:
        base, pixels = pixels, np.roll(pixels, scroll, axis=0)
        pixels[y : y + 9, x : x + 9] = scroll % 256
        layers.append(picture_codec.encode(pixels, base))
    assert np.abs(np.asarray(picture_codec.decode(layers), int) - pixels[..., 2::-1]).max() <= 25


@given(st.tuples(*[st.integers(0, 255)] * 4), st.integers(3, 30))
def test_flat_colours_and_gradients_come_back_exactly(colour, edge):
    pixels = np.full((20, 60, 4), colour, np.uint8)
    pixels[:, edge:] = np.arange(20, dtype=np.uint8)[:, None, None] * 9
    assert np.array_equal(picture_codec.decode([picture_codec.encode(pixels, None)]), pixels[..., 2::-1])


def test_a_scrolled_picture_costs_only_its_new_rows():
    page = noise(1, 700, 320)
    assert len(picture_codec.encode(page[37:637], page[:600])) < 0.1 * len(picture_codec.encode(page[37:637], None))


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 500), st.integers(9, 300), st.integers(8, 40))))
def test_every_line_is_in_the_reading_order_once(places):
    lines = [(OcrWord(f"word{n}", x, y, x + width, y + height),) for n, (x, y, width, height) in enumerate(places)]
    assert sorted(line for row in rows_in_reading_order(lines) for line in row.lines) == sorted(lines)


@given(st.text(string.ascii_letters + string.digits + " \n-_:=/.@\"'", max_size=200))
def test_the_spans_of_secrets_are_in_order_and_apart(text):
    edges = [edge for span in find_ocr_secret_spans(f"token={text}") for edge in span]
    assert edges == sorted(set(edges))


@given(st.text(string.digits, min_size=14, max_size=14), st.sampled_from(["", " ", "-"]), st.sampled_from("45"))
def test_any_card_number_is_removed(figures, gap, first):
    body = first + figures
    total = sum(sum(divmod(int(figure) * (2 - place % 2), 10)) for place, figure in enumerate(body))
    number = body + str(-total % 10)
    written = gap.join(number[start : start + 4] for start in range(0, 16, 4))
    assert mask_ocr_secrets(f"Card {written} expires soon") == f"Card {SECRET_PLACEHOLDER} expires soon"


@pytest.mark.parametrize("prefix", ["", "sk-", "ghp_", "xoxb-", "Bearer ", "API_KEY=", "AIza", "eyJ"])
def test_random_keys_are_removed(prefix):
    draw = random.Random(7)
    keys = ["".join(draw.choices(string.ascii_letters + string.digits, k=40)) for _ in range(300)]
    kept = sum(key[-12:] in mask_ocr_secrets(f"use {prefix}{key} there") for key in keys)
    assert kept <= (0 if prefix else 9)  # A key with no prefix may by chance look like words.


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "def login(password: str, token=None):",
        "AbstractSingletonProxyFactoryBeanConfiguration",
        "https://docs.example/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit",
        "Call +351 912 345 678 about order 2026-03-09-0042",
        "The secret of good bread is time.",
    ],
)
def test_what_only_looks_like_a_secret_stays(text):
    assert mask_ocr_secrets(text) == text


@pytest.mark.parametrize(
    ("address", "is_hidden"),
    [("x.com/home", True), ("https://mobile.X.com", True), ("netflix.com", False), ("find.example/?q=x.com", False)],
)
def test_a_site_is_excluded_with_its_subdomains_and_no_other(address, is_hidden):
    assert ExclusionRules([parse_exclusion("site", "x.com")]).excludes_site(address) == is_hidden


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        *(
            (f"password: {one}", "password: ")
            for one in ("monkey", "TopSecret!", "$unshine24", "blue.whale", "a b c d")
        ),
        ("Card (5555 [5555/5555 [4444", "Card ("),
        ("pay 555555555\n5554444", "pay "),
        ("DB_PASS=walrus7731", "DB_PASS="),
        ("mysql -u root -pHunter2Rocks", "mysql -u root -p"),
        ("Password\nhunter2hunter2", "Password\n"),
        ("ghp_Alb2C3d4E5 f6G7h8I9j0K1l2M3n4O5", ""),
    ],
)
def test_a_secret_is_removed_as_a_screen_shows_it(text, kept):
    assert mask_ocr_secrets(text) == kept + "[removed]"
