import json
import shutil

import pytest

from stilltrue.models.reader.encoding import ReaderPassage
from stilltrue.models.reader.files import READER_MODEL

NOTES = [{"text": "The locker code is 5521.", "time": "2026-01-05"}]
QUESTION = "What is the locker code?"


@pytest.fixture
def bare_hub(site, tmp_path, model_folder):
    """A cache that has the embedder alone, and a hub on loopback that has nothing yet."""
    embedder = model_folder.parents[1]
    shutil.copytree(embedder, tmp_path / "cache" / embedder.name)
    return {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_ENDPOINT": site.url}


def test_the_reader_is_downloaded_once_with_its_size_and_a_line_in_the_log(cli, write, site, bare_hub):
    from huggingface_hub import try_to_load_from_cache

    for name in READER_MODEL.sizes:
        with open(try_to_load_from_cache(READER_MODEL.repository, name, revision=READER_MODEL.revision), "rb") as file:  # noqa: PTH123
            page = 200, {"ETag": f'"{name[:4]}"', "X-Repo-Commit": READER_MODEL.revision}, file.read()
        site.pages[f"/{READER_MODEL.repository}/resolve/{READER_MODEL.revision}/{name}"] = page
    cli("add", write("a.jsonl", NOTES))
    assert cli("brief", "--hook", "--scope", "all", env=bare_hub).returncode == 0 and site.asked == []
    done = cli("ask", QUESTION, "--json", env=bare_hub)
    assert json.loads(done.stdout)["value"] == "5521" and f"of {READER_MODEL.megabytes} MB" in done.stderr
    logged = {(entry["purpose"], entry["url"]) for entry in json.loads(cli("outbound", "--json").stdout)}
    assert logged == {("download the reader", site.url + path) for path in site.pages}
    site.asked.clear()
    assert "5521" in cli("ask", QUESTION, env=bare_hub).stdout and site.asked == []


def test_without_the_reader_an_answer_is_an_unsure_quotation_and_the_hub_is_asked_once(cli, write, site, bare_hub):
    cli("add", write("a.jsonl", NOTES))
    answers = json.loads(cli("chat", "--json", stdin=f"{QUESTION}\n{QUESTION}\n".encode(), env=bare_hub).stdout)
    for answer in answers:
        assert (answer["certainty"], answer["value"]) == ("unsure", None) and "5521" in answer["text"]
        assert "could not be downloaded" in answer["notes"][0]
    assert len(answers) == 2 and len(site.asked) == 1


def test_one_setting_refuses_every_download(cli, write, site, bare_hub, tmp_path):
    cli("add", write("a.jsonl", NOTES))
    cli("config", "set", "models.download", "off")
    answer = json.loads(cli("ask", QUESTION, "--json", env=bare_hub).stdout)
    assert answer["certainty"] == "unsure" and "models.download" in answer["notes"][0]
    assert "models.download" in cli("models", "get", "acme/Tiny-GGUF", env=bare_hub).stderr
    cli("--home", tmp_path / "new", "config", "set", "models.download", "off")
    empty = bare_hub | {"HF_HUB_CACHE": str(tmp_path / "empty")}
    assert "models.download" in cli("--home", tmp_path / "new", "add", tmp_path / "files", env=empty).stderr
    assert site.asked == [] and json.loads(cli("outbound", "--json").stdout) == []


def test_a_passage_is_read_the_same_alone_and_beside_others(model_folder):
    own, other = (
        ReaderPassage("Me:", "The locker code is 5521."),
        ReaderPassage("Ana:", "My locker code is 9034, I think."),
    )
    [alone], [_, beside] = READER_MODEL.open().read(QUESTION, [own]), READER_MODEL.open().read(QUESTION, [other, own])
    assert own.text[alone.spans[0].start : alone.spans[0].end] == "5521"
    assert (beside.spans[0].start, beside.evidence) == (alone.spans[0].start, pytest.approx(alone.evidence, abs=0.5))


@pytest.mark.parametrize("text", ["x", "😀" * 400, "word " * 900, "\n \n.", "日本語のテキスト" * 60])
def test_any_text_gives_spans_inside_it(model_folder, text):
    passage = ReaderPassage("Note: " * 99, text)
    for reading in READER_MODEL.open().read("what? " * 300, [passage], passage):
        assert reading.spans and all(0 <= span.start <= span.end <= len(text) for span in reading.spans)


def test_the_reader_knows_which_of_the_public_texts_are_english(model_folder, shared):
    for language in ("de", "es"):
        lines = (shared / "xquad" / f"paragraphs-{language}.questions.jsonl").read_text().splitlines()
        questions, can_read = list(map(json.loads, lines)), READER_MODEL.open().is_english
        assert sum(can_read(one["english"]) for one in questions) > 0.99 * len(questions)
        paragraphs = map(json.loads, (shared / "xquad" / f"paragraphs-{language}.jsonl").read_text().splitlines())
        assert sum(can_read(paragraph["text"][:300]) for paragraph in paragraphs) <= 12  # One in twenty.
