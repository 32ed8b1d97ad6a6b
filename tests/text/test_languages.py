import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.text.identifiers import extra_terms
from stilltrue.text.languages import detect_language, is_foreign


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("What did we decide about the car?", "en"),
        ("Was ist in dem Vertrag?", "de"),
        ("¿Dónde está la llave de mi casa?", "es"),
        ("Где мой паспорт?", "ru"),
        ("milk, eggs, tofu", None),
    ],
)
def test_a_language_is_told_by_its_stop_words(text, language):
    assert detect_language(text) == language


@pytest.mark.parametrize(
    "text",
    [
        "Dinner with José at Café de la Paix on Friday",
        "Name: Ana\nCar: Fiat\nTotal: 12",
        "https://example.de/die/der/das/und",
        "We ate at 寿司大 after the market had closed.",
    ],
)
def test_names_and_addresses_do_not_make_a_text_foreign(text):
    assert not is_foreign(text)


@given(st.from_regex(r"0[0-9]{10}", fullmatch=True), st.sets(st.integers(2, 9), max_size=4), st.sampled_from(" -."))
def test_a_phone_number_has_the_same_last_term_in_any_spacing(digits, cuts, separator):
    spaced = "".join(f"{separator}{digit}" if at in cuts else digit for at, digit in enumerate(digits))
    if separator != "." or len(cuts) != 1:  # One full stop makes a decimal number.
        assert extra_terms(f"Call {spaced} today")[-1] == extra_terms(digits)[-1]


@pytest.mark.parametrize("text", ["2026-03-14", "14/03/2026", "1914-1918", "3.1415926", "9f86d081884c7d65"])
def test_dates_decimals_and_hashes_get_no_extra_terms(text):
    assert extra_terms(text) == []
