import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from stilltrue.models import hub

NOTES = [{"text": "Our beagle turned nine."}, {"text": "Rent goes up in June."}]
REPOSITORY = "/Xenova/all-MiniLM-L6-v2/resolve/main/"


@pytest.fixture
def other_model(model_folder, tmp_path):
    """The same network in a file that differs, which is all that the index can know of two models."""
    folder = shutil.copytree(model_folder, tmp_path / "other")
    weights = folder / "onnx" / "model_quantized.onnx"
    weights.write_bytes(weights.read_bytes() + b"\x32\x01x")  # Protobuf: a doc string.
    return folder


def test_a_vector_does_not_depend_on_its_batch(model_folder):
    embedder = hub.find_embedder(str(model_folder))
    alone, together = embedder.embed(["short"]), embedder.embed(["a much longer text " * 300, "short"])
    assert np.array_equal(alone[0], together[1]) and np.linalg.norm(alone[0]) == pytest.approx(1)


def test_with_no_model_to_be_had_search_is_by_keyword_and_says_so(cli, write, site, tmp_path):
    nowhere = {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_ENDPOINT": site.url}
    added = cli("add", write("a.jsonl", NOTES), env=nowhere)
    assert added.returncode == 0 and "keyword search only" in added.stderr
    requests = len(site.asked)
    result = json.loads(cli("search", "beagle", "--json", env=nowhere).stdout)
    assert len(result["hits"]) == 1 and "keyword only" in result["notes"][0]
    assert len(site.asked) == requests > 0


def test_the_model_is_downloaded_once_and_the_download_is_logged(cli, write, site, tmp_path, model_folder):
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        headers = {"ETag": f'"{name[:4]}"', "X-Repo-Commit": "a" * 40}
        site.pages[REPOSITORY + name] = 200, headers, (model_folder / name).read_bytes()
    local = {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_ENDPOINT": site.url}
    assert json.loads(cli("add", write("a.jsonl", NOTES), "--json", env=local).stdout)["embedded"] == 2
    assert {entry["url"] for entry in json.loads(cli("outbound", "--json").stdout)} == {
        site.url + p for p in site.asked
    }
    site.asked.clear()
    assert "Added 2" in cli("--home", tmp_path / "second", "add", tmp_path / "files", env=local).stdout
    assert site.asked == []


def test_with_the_model_cached_nothing_opens_a_connection(model_folder):
    script = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        os._exit(9)
sys.addaudithook(refuse)
from stilltrue.cli import main
try:
    main()
finally:
    print(os.environ["ORT_DISABLE_TELEMETRY"])
"""
    done = subprocess.run([sys.executable, "-c", script, "demo"], capture_output=True)
    assert done.returncode == 0 and done.stdout.split()[-1] == b"1"


def test_an_interrupted_embedding_goes_on_where_it_stopped(memory, monkeypatch):
    monkeypatch.setattr("stilltrue.models.embedders.onnx_embedder.OnnxEmbedder.batch", 1)

    def interrupt(step):
        if step.stage == "embedding" and step.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        memory.add(NOTES, progress=interrupt)
    assert "1 passage can be found only by keyword" in memory.search("dog").notes[0]
    assert memory.add(NOTES).embedded == 1
    with pytest.raises(KeyboardInterrupt):
        memory.reindex(progress=interrupt)
    assert [memory.reindex().embedded, memory.reindex().embedded] == [1, 2]


def test_a_change_of_embedder_mixes_nothing_and_keywords_work_until_reindex(memory, other_model):
    memory.add(NOTES)
    memory.config.set("embedder.model", str(other_model))
    report = memory.add({"text": "The ferry leaves at nine."})
    assert report.embedded == 0 and "stilltrue reindex" in report.notes[-1]
    assert memory.search("dog").hits == [] and "stilltrue reindex" in memory.search("dog").notes[0]
    assert len(memory.search("ferry").hits) == 1
    assert memory.reindex().embedded == 3
    assert memory.search("dog").hits[0].id == "chunk_1" and memory.search("dog").notes == []


def test_a_model_file_that_changes_under_its_name_is_caught(memory, other_model, model_folder):
    memory.config.set("embedder.model", str(other_model))
    memory.add(NOTES)
    shutil.copyfile(model_folder / "onnx" / "model_quantized.onnx", other_model / "onnx" / "model_quantized.onnx")
    assert "another version" in memory.search("dog").notes[0]


def test_a_broken_model_leaves_the_vectors_and_keywords_alone(memory, other_model):
    memory.add(NOTES)
    (other_model / "onnx" / "model_quantized.onnx").write_bytes(b"junk")
    memory.config.set("embedder.model", str(other_model))
    assert "does not run" in memory.reindex().notes[0]
    memory.config.set("embedder.model", None)
    assert memory.search("dog").hits[0].id == "chunk_1"
