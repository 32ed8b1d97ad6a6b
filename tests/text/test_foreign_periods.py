import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stilltrue.text.mentioned_dates import find_mentioned_periods
from stilltrue.text.periods import UserCalendar, find_english_period, find_period

WEDNESDAY = UserCalendar(datetime(2026, 3, 11, 15, tzinfo=UTC), UTC)

# The phrase is in brackets.
CASES = """
Was habe ich [letzten Monat] bezahlt? | last month
Wo war ich [im März 2025]? | March 2025
Was ist [seit September] passiert? | since September
Was habe ich [vor drei Tagen] gekauft? | 3 days ago
Was war [vor dem 1. Mai]? | before 1 May
Was habe ich [in den letzten zwei Wochen] gelesen? | the last 2 weeks
Was kam [zwischen dem 3. und 9. Februar]? | between 3 and 9 February
Was habe ich [heute] Morgen gegessen? | today
Wer kaufte [im Februar] 3 Bücher? | February
Miete [letzte Woche] | last week
¿Qué hice [la semana pasada]? | last week
¿A quién vi [el 3 de marzo]? | 3 March
¿Qué pasó [en marzo del año pasado]? | March last year
que hice [el miercoles] | Wednesday
Qu'est-ce que j'ai fait [hier] ? | yesterday
Qui ai-je vu [il y a trois jours] ? | 3 days ago
Où étais-je [l’année dernière] ? | last year
Cosa ho comprato [lo scorso mese]? | last month
spese [dal 3 al 9 febbraio] | from 3 to 9 February
O que fiz [na sexta-feira passada]? | last Friday
Waar was ik [vorig jaar in juni]? | June last year
Ile zapłaciłem [miesiąc temu]? | 1 month ago
Co robiłem [przedwczoraj]? | 2 days ago
Что я делал [в прошлом месяце]? | last month
Где я был [в марте 2025 года]? | March 2025
Что я писал [неделю назад]? | 1 week ago
Что было [третьего марта]? | 3 March
Де я був [у березні]? | March
Vad köpte jag [för tre dagar sedan]? | 3 days ago
Hvad er der sket [siden januar]? | since January
Hvor var jeg [i fjor]? | last year
Mitä on tapahtunut [tammikuusta lähtien]? | since January
Co jsem koupil [před třemi dny]? | 3 days ago
[İki hafta önce] kimi gördüm? | 2 weeks ago
[3 Şubat'ta] ne oldu? | 3 February
[Dünden beri] ne değişti? | since yesterday
Τι αγόρασα [τον προηγούμενο μήνα]; | last month
Ce am plătit [acum două luni]? | 2 months ago
Mi történt [2024. május 5-én]? | 5 May 2024
Mi történt [januártól márciusig]? | from January to March
""".strip().splitlines()

NO_PERIOD = """
Wer wohnt hier?
Was trinke ich am Morgen?
Was mache ich jeden Montag?
Wie lange dauert die Montage?
Was ist seit Ende September passiert?
Wo war ich im März vorigen Jahres?
Wie war die letzte Woche des Semesters?
Was geschah drei Tage vor der Hochzeit?
Was habe ich in den letzten Jahren gelesen?
Wie nennt man das?
Wo ist die Datei gestern.txt?
¿Qué tomo por la mañana?
¿En qué año pasó eso?
¿Cuál es el teléfono de Julio?
¿Qué música hubo en la década de 1990?
¿En qué yarda empezó el partido?
Wat deed ik een paar jaar geleden?
Какое письмо пришло от Марты?
Где я был прошлым летом?
Что было несколько недель назад?
Что я делаю по понедельникам?
Ποια είναι η τρίτη επιλογή;
Am fost în mai multe țări?
Câte luni are contractul?
""".strip().splitlines()

ENGLISH = """
Did Maya and Marta die long ago?
Is Mai coming on Monday?
mars 2020 rover
rio de janeiro hotel
cinco de mayo menu
placido domingo tickets
van rental september
PO 2024 invoice
ma thesis
""".strip().splitlines()


@pytest.mark.parametrize("case", CASES)
def test_phrase_means_what_its_english_does(case: str) -> None:
    marked, english = case.split(" | ")
    text = marked.replace("[", "").replace("]", "")
    found, expected = find_period(text, WEDNESDAY), find_period(english, WEDNESDAY, certain=True)
    assert found and expected
    assert (found.period.start, found.period.end) == (expected.period.start, expected.period.end)
    assert (found.start, found.end) == (marked.index("["), marked.index("]") - 1)
    assert found.period.phrase == text[found.start : found.end]


@pytest.mark.parametrize("text", NO_PERIOD)
def test_doubtful_phrase_is_no_period(text: str) -> None:
    assert find_period(text, WEDNESDAY) is None


@pytest.mark.parametrize("text", ENGLISH)
def test_english_is_read_as_english(text: str) -> None:
    assert find_period(text, WEDNESDAY) == find_english_period(text, WEDNESDAY)


def test_filter_value_needs_no_other_words_but_must_be_whole() -> None:
    assert find_period("hier", WEDNESDAY) is None
    assert find_period("hier", WEDNESDAY, certain=True)
    assert find_period("Miete letzte Woche", WEDNESDAY, certain=True) is None


def test_stored_sentence_in_another_language_is_not_given_a_guessed_date() -> None:
    assert find_mentioned_periods("Wir waren vor 3 Tagen dort.", WEDNESDAY.present, WEDNESDAY) == []


@settings(deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(" ".join(CASES + NO_PERIOD).split()) | st.text(max_size=3), max_size=8))
def test_any_mix_of_words_gives_a_phrase_from_the_text_or_none(words: list[str]) -> None:
    text = " ".join(words)
    if found := find_period(text, WEDNESDAY):
        assert found.period.start < found.period.end and found.end <= len(text)


def test_english_search_imports_no_language_library() -> None:
    script = """
import sys
from datetime import UTC, datetime
from stilltrue.text.periods import UserCalendar, find_period
for text in ("What did Mai say about Mars?", "harbour rent last week"):
    find_period(text, UserCalendar(datetime.now(UTC), UTC))
print(*sorted({"dateparser", "unicode_rbnf", "stopwordsiso"} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
