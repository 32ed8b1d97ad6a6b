"""All of the text here is made up."""

import time

import pytest

from stilltrue import Memory
from stilltrue.models.embedders.multilingual import MULTILINGUAL_MODEL

ENGLISH = [
    "The rent for the flat is 780 euros a month.",
    "The boiler was serviced by Halden Heating in October.",
    "My bicycle is locked behind the library.",
]
FOREIGN = {
    "Where is my passport?": "我的护照放在卧室书桌的第二个抽屉里。",
    "When is the dentist appointment?": "Приём у стоматолога назначен на четверг, в десять утра.",
    "When did we change the tyres?": "Arabanın lastiklerini geçen kış değiştirdik ve yağını da yeniledik.",
    "What is my cat called?": "แมวของฉันชื่อมะลิ มันชอบกินปลา",
    "Where is my sister's wedding?": "मेरी बहन की शादी जयपुर में है।",
}


def records(texts, time="2026-01-05"):
    return [{"text": text, "time": time} for text in texts]


def first(memory, query):
    return memory.search(query).hits[0].text


def multilingual_rows(sql):
    return sql().execute("SELECT count(*) FROM multilingual_vectors").get


@pytest.fixture
def mixed(memory):
    memory.add(records(ENGLISH))
    report = memory.add(records(FOREIGN.values()))
    assert any(f"{MULTILINGUAL_MODEL.megabytes} MB" in note for note in report.notes)
    return memory


def test_a_question_finds_its_passage_in_another_language(mixed):
    assert {question: first(mixed, question) for question in FOREIGN} == FOREIGN
    assert first(mixed, "Где стоит мой велосипед?") == ENGLISH[2]
    assert first(mixed, "Wo ist mein Reisepass?") == FOREIGN["Where is my passport?"]


def test_english_is_scored_as_it_was_without_the_second_embedder(mixed):
    scores = []
    for setting in ("auto", "off"):
        mixed.config.set("embedder.multilingual", setting)
        scores.append([hit.score for hit in mixed.search("boiler service").hits if hit.text in ENGLISH])
    assert scores[0] and scores[0] == pytest.approx(scores[1], abs=0.01)


def test_one_foreign_mail_fetches_nothing(memory, sql):
    spam = "Herzlichen Glückwunsch, Sie haben eine Reise gewonnen! Klicken Sie jetzt auf den Link. " * 30
    assert memory.add(records([*ENGLISH, spam])).notes == []
    assert multilingual_rows(sql) == 0


def test_without_the_model_other_languages_are_found_by_keyword(memory, monkeypatch):
    monkeypatch.setattr("stilltrue.models.pretrained.PretrainedModel._missing_files", lambda model: model.sizes)
    memory.config.set("models.download", "off")
    [note] = memory.add(records(FOREIGN.values())).notes
    assert "keyword only" in note and first(memory, "стоматологу") == FOREIGN["When is the dentist appointment?"]


def test_older_text_follows_in_the_background(memory, sql, monkeypatch):
    monkeypatch.setattr("stilltrue.ingest.embed._MAX_BACKLOG_AWAITED", 1)
    memory.add(records([*ENGLISH, *(f"Shelf {number} of the shed holds the paint." for number in range(30))]))
    report = memory.add(records(FOREIGN.values()))
    assert any("32 passages" in note and "background" in note for note in report.notes)
    assert first(memory, "Where is my passport?") == FOREIGN["Where is my passport?"]
    deadline = time.monotonic() + 60
    while multilingual_rows(sql) < 38 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert first(memory, "Где стоит мой велосипед?") == ENGLISH[2]


def test_the_command_leaves_older_text_to_another_process(memory, cli, write, sql):
    memory.add(records(f"Shelf {number} of the shed holds the paint." for number in range(120)))
    assert cli("add", write("notes.jsonl", records([*FOREIGN.values(), "Мы живём в этом доме."]))).returncode == 0
    deadline = time.monotonic() + 90
    while multilingual_rows(sql) < 126 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert multilingual_rows(sql) == 126


def test_forgetting_takes_the_multilingual_vectors(mixed, sql):
    mixed.forget(matching="护照")
    assert multilingual_rows(sql) == len(ENGLISH) + len(FOREIGN) - 1
    assert "护照" not in "".join(hit.text for hit in mixed.search("Where is my passport?").hits)


def test_an_assistant_cannot_tell_a_secret_by_its_meaning_in_another_language(tmp_path, model_folder):
    results = []
    for secret in ("Sonnenblume4471", "Eisenbahn9026"):
        with Memory(tmp_path / secret, now="2026-03-09") as owner:
            owner.add(records([*FOREIGN.values(), f"Das Passwort für das WLAN ist {secret}."]))
        with Memory(tmp_path / secret, now="2026-03-09", assistant="coder") as assistant:
            results.append([(hit.text, hit.score) for hit in assistant.search("wifi password sunflower 4471").hits])
    assert results[0] == results[1] and "[removed]" in results[0][0][0]


def test_an_answer_from_another_language_is_never_sure(mixed):
    for question in ("Where is my passport?", "Wo ist mein Reisepass?"):
        answer = mixed.ask(question)
        assert (answer.certainty, answer.sources[0].text) == ("unsure", FOREIGN["Where is my passport?"])
    assert mixed.ask("Какой у меня размер обуви?").certainty == "unknown"


def test_a_change_in_another_language_puts_an_english_answer_in_doubt(mixed):
    assert mixed.ask("How much is the rent?").certainty == "sure"
    mixed.add(records(["Ab Dezember muss ich leider 815 Euro im Monat verlangen."], "2026-02-10"))
    answer = mixed.ask("How much is the rent?")
    assert answer.certainty == "unsure" and "815" in answer.text


def test_a_foreign_sentence_is_not_taken_for_an_english_statement(memory):
    assert memory.ask("Wo ist mein Reisepass").learnt == []
    [verdict] = memory.remember("Je n'aime pas les champignons.")
    assert verdict.fact.attribute is None


def test_a_foreign_question_about_a_period_lists_it(keyword_memory):
    keyword_memory.add([*records(["Fuimos a la playa con los niños."], "2026-03-04"), *records(["Es para el gato."])])
    assert [source.time.day for source in keyword_memory.ask("¿Qué hice la semana pasada?").sources] == [4]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Мы уже заплатили за эту квартиру.", "квартирой"),
        ("Die Wohnungen sind in der Nähe.", "Wohnung"),
        ("Compramos los billetes para el tren.", "comprar"),
        ("Bu hafta da lastikleri değiştirdik ama çok pahalıydı.", "lastik"),
        ("ذهبت إلى المكتبة في الصباح مع أخي.", "مكتبة"),
    ],
)
def test_a_word_is_found_in_another_inflection(keyword_memory, text, query):
    keyword_memory.add(records([text, *ENGLISH]))
    assert [hit.text for hit in keyword_memory.search(query).hits] == [text]
