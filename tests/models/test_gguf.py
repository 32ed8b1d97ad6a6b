import json
import os
import subprocess
import sys

import pytest

from stilltrue.models.chat import ModelError
from stilltrue.models.llama import files, names
from stilltrue.net import NetworkClient

WEIGHTS = b"GGUF" + bytes(96)
COMMIT = "a" * 40
FETCH = """
import json, sys
from pathlib import Path
from stilltrue.models.chat import ModelError
from stilltrue.models.llama import files
from stilltrue.net import NetworkClient
seen = {"log": [], "progress": []}
network = NetworkClient(lambda *entry: seen["log"].append(entry))
try:
    model = files.fetch_model(sys.argv[1], Path(sys.argv[2]), network, lambda *step: seen["progress"].append(step))
    seen |= {"name": model.name, "path": str(model.path), "bytes": model.bytes}
except ModelError as error:
    seen["error"] = str(error)
print(json.dumps(seen))
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    files.list_models(tmp_path)  # So that the product is the first to import the hub's client, with telemetry off.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return tmp_path / "cache"


@pytest.fixture
def cached(cache):
    def cached(repository, *paths, commit=COMMIT):
        folder = cache / f"models--{repository.replace('/', '--')}" / "snapshots" / commit
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(WEIGHTS)
        return folder

    return cached


@pytest.fixture
def link(home):
    def unwanted(*what):
        pytest.fail(f"A local model led to {what}.")

    return lambda source: files.fetch_model(str(source), home, NetworkClient(unwanted), unwanted)


@pytest.fixture
def publish(site):
    def publish(contents):
        siblings = [{"rfilename": name, "size": len(body)} for name, body in contents.items()]
        about = json.dumps({"id": "acme/Tiny-GGUF", "sha": COMMIT, "siblings": siblings}).encode()
        for flag in ("True", "true"):
            site.pages[f"/api/models/acme/Tiny-GGUF/revision/main?blobs={flag}"] = 200, {}, about
        for number, (name, body) in enumerate(contents.items()):
            headers = {"ETag": f'"{number}"', "X-Repo-Commit": COMMIT}
            site.pages[f"/acme/Tiny-GGUF/resolve/main/{name}"] = 200, headers, body

    return publish


@pytest.fixture
def download(site, cache, home):
    """In a process of its own, since the hub's client reads its address as it is imported."""

    def download(source):
        environment = {**os.environ, "HF_HUB_CACHE": str(cache), "HF_ENDPOINT": site.url, "HF_HUB_OFFLINE": "0"}
        command = [sys.executable, "-c", FETCH, source, home]
        done = subprocess.run(command, env=environment, capture_output=True, timeout=120)
        assert done.stderr == b""
        return json.loads(done.stdout)

    return download


def refusal(function, *arguments):
    with pytest.raises(ModelError) as caught:
        function(*arguments)
    assert caught.value.fault == "setup"
    return str(caught.value)


def test_a_split_model_is_listed_once_and_what_cannot_run_is_not(home, cached):
    split = [f"Q8_0/big-Q8_0-0000{part}-of-00002.gguf" for part in (1, 2)]
    folder = cached("acme/Big", *split, "mmproj-F16.gguf", "half-00001-of-00002.gguf", "README.md")
    (home / "models").mkdir(parents=True)
    (home / "models" / "own.GGUF").write_bytes(WEIGHTS)
    (home / "models" / "moved.gguf").symlink_to(home / "gone.gguf")
    assert files.list_models(home) == [
        files.GgufModel("acme/Big/Q8_0/big-Q8_0", folder / split[0], 200),
        files.GgufModel("own", home / "models" / "own.GGUF", 100),
    ]


def test_of_two_revisions_the_later_is_listed(home, cached):
    later, earlier = (cached("acme/Tiny", "tiny.gguf", commit=letter * 40) for letter in "ab")
    os.utime(earlier, (1, 1))
    assert [model.path for model in files.list_models(home)] == [later / "tiny.gguf"]


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("acme/Tiny-GGUF/tiny-Q6_K", "tiny-Q6_K.gguf"),
        ("acme/Tiny-GGUF/tiny-Q6_K.gguf", "tiny-Q6_K.gguf"),
        ("acme/Tiny-GGUF:q6_k", "tiny-Q6_K.gguf"),
        ("tiny-q6_k", "tiny-Q6_K.gguf"),
        ("k_l", "tiny-Q6_K_L.gguf"),
    ],
)
def test_a_model_is_found_by_its_name_or_a_part_of_it(home, cached, name, file):
    folder = cached("acme/Tiny-GGUF", "tiny-Q6_K.gguf", "tiny-Q6_K_L.gguf")
    assert files.find_model(name, home) == folder / file


def test_a_name_that_fits_no_model_or_several_gets_the_choices(home, cached):
    cached("acme/Tiny", "tiny-Q4_0.gguf", "tiny-Q8_0.gguf")
    assert refusal(files.find_model, "tiny", home).endswith("\n  acme/Tiny/tiny-Q4_0\n  acme/Tiny/tiny-Q8_0")
    for name in ("huge", "", "/no/such.gguf", "~nobody-at-all/x.gguf", "x/" + "y" * 5000, "a\0/b"):
        assert "stilltrue models get" in refusal(files.find_model, name, home)


def test_the_path_of_any_part_finds_the_first(home, write):
    first, second = (write(f"big-0000{part}-of-00002.gguf", WEIGHTS) for part in (1, 2))
    assert files.find_model(str(second), home) == first
    second.unlink()
    assert f"{second} is missing" in refusal(files.find_model, str(first), home)


def test_a_local_file_is_linked_and_not_copied(home, write, link):
    path = write("tiny.gguf", WEIGHTS)
    model = link(path)
    assert model == link(path) == files.GgufModel("tiny", home / "models" / "tiny.gguf", 100)
    assert model.path.samefile(path) and files.list_models(home) == [model]
    assert link(write("sha256-0f", WEIGHTS)) in files.list_models(home)


def test_a_folder_gives_its_one_model_with_every_part(home, write, link):
    for name in ("big-00001-of-00002.gguf", "big-00002-of-00002.gguf", "mmproj-big.gguf"):
        folder = write(name, WEIGHTS).parent
    assert files.list_models(home) == [] and [link(folder)] == files.list_models(home) and link(folder).bytes == 200
    other = write("other.gguf", WEIGHTS)
    assert str(other) in refusal(link, folder)


def test_a_name_is_taken_until_its_file_has_gone(write, link):
    first, second = write("a/model.gguf", WEIGHTS), write("b/model.gguf", WEIGHTS)
    link(first)
    assert "another model of that name" in refusal(link, second)
    first.unlink()
    assert link(second).path.samefile(second)


def test_what_is_no_model_is_not_linked(home, write, link):
    assert "not a GGUF" in refusal(link, write("page.gguf", "<html>"))
    assert "only accompanies" in refusal(link, write("mmproj.gguf", WEIGHTS))
    assert "no whole GGUF" in refusal(link, write("notes/a.txt", "").parent)
    assert "HF_HUB_OFFLINE" in refusal(link, "acme/Tiny")
    assert not home.exists()


@pytest.mark.parametrize(
    ("source", "meant"),
    [
        ("a/b", ("a/b",)),
        ("hf.co/a/b:Q8_0", ("a/b", "Q8_0")),
        ("a/b/sub/c.gguf", ("a/b", "", "sub/c.gguf")),
        ("https://huggingface.co/a/b/", ("a/b",)),
        ("https://huggingface.co/a/b/tree/main/Q8_0", ("a/b", "", "Q8_0")),
        ("https://huggingface.co/a/b?show_file_info=c.gguf", ("a/b", "", "c.gguf")),
        ("https://huggingface.co/a/b/resolve/v2/c%20d.gguf?download=true", ("a/b", "", "c d.gguf", "v2")),
        ("https://mirror.test/a/b/blob/main/c.gguf", ("a/b", "", "c.gguf")),
    ],
)
def test_a_model_on_the_hub_is_named_in_several_ways(source, meant):
    assert names.parse_reference(source, "https://mirror.test") == names.HubReference(*meant)


@pytest.mark.parametrize("source", ["", "tiny", "./a/b", "/a/b", "~/a", "models/tiny.gguf", "https://other.test/a/b"])
def test_a_mistyped_path_or_another_site_is_not_asked_of_the_hub(source):
    assert "path" in refusal(names.parse_reference, source, "https://mirror.test")


@pytest.mark.parametrize(
    ("quantisation", "offered", "chosen"),
    [
        ("", "t-Q2_K t-Q8_0 t.q4_k_m", "t.q4_k_m"),
        ("", "t-F16 t-Q8_0", "t-Q8_0"),
        ("", "t-F16 mmproj-t-Q8_0", "t-F16"),
        ("f16", "t-BF16 t-F16", "t-F16"),
        ("Q4_0", "t-Q4_0 t-Q4_0_4_4", "t-Q4_0"),
        ("Q2_K", "t-Q2_K t-Q2_K_XL", "t-Q2_K"),
    ],
)
def test_a_quantisation_is_chosen(quantisation, offered, chosen):
    offered = [f"{name}.gguf" for name in offered.split()]
    assert names.choose_files(names.HubReference("a/b", quantisation), offered) == [f"{chosen}.gguf"]


@pytest.mark.parametrize("wanted", [("a/b",), ("a/b", "Q8_0"), ("a/b", "", "other.gguf")])
def test_with_nothing_to_choose_by_the_choices_are_named(wanted):
    message = refusal(names.choose_files, names.HubReference(*wanted), ["t-F16.gguf", "t-Q2_K.gguf"])
    assert message.endswith("\n  a/b/t-F16.gguf\n  a/b/t-Q2_K.gguf")


def test_a_download_gets_every_part_once_with_its_progress_and_is_logged(site, home, publish, download):
    part = WEIGHTS + bytes(11 * 2**20)  # More than the client reads at a time.
    publish({"t-Q8_0.gguf": WEIGHTS, "t-Q4_K_M-00001-of-00002.gguf": part, "t-Q4_K_M-00002-of-00002.gguf": WEIGHTS})
    got, total = download("acme/Tiny-GGUF"), len(part) + len(WEIGHTS)
    [model] = files.list_models(home)
    assert (got["name"], got["path"], got["bytes"]) == ("acme/Tiny-GGUF/t-Q4_K_M", str(model.path), total)
    assert (model.name, model.path.read_bytes()) == (got["name"], part)
    steps = got["progress"]
    assert steps == sorted(steps) and steps[-1] == [total, total] and any(0 < done < len(part) for done, _ in steps)
    asked = {("download a language model", site.url + path.partition("?")[0]) for path in site.asked}
    assert set(map(tuple, got["log"])) == asked and len(asked) == 3

    for path, (status, headers, body) in site.pages.items():
        site.pages[path] = status, headers, bytes(len(body)) if path.endswith(".gguf") else body
    again = download(f"{site.url}/acme/Tiny-GGUF/blob/main/t-Q4_K_M-00002-of-00002.gguf")
    assert again["path"] == got["path"] and model.path.read_bytes() == part


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [(404, "RepoNotFound", "Check the name"), (403, "GatedRepo", "hf auth login"), (400, "", "run this again")],
)
def test_a_refusal_of_the_hub_names_the_fix(site, publish, download, status, code, advice):
    publish({})
    site.pages.update(dict.fromkeys(site.pages, (status, {"X-Error-Code": code}, b"{}")))
    assert advice in download("acme/Tiny-GGUF")["error"]


def test_a_repository_without_a_real_gguf_says_so(publish, download):
    publish({"model.safetensors": b"weights"})
    assert "has no GGUF model" in download("acme/Tiny-GGUF")["error"]
    publish({"t.gguf": b"<html>"})
    assert "not a GGUF" in download("acme/Tiny-GGUF")["error"]


def test_the_recommended_model_is_got_and_chosen_in_one_step_once_llama_cpp_is_there(cli, site, cache):
    repository, name = "ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf"
    about = json.dumps({"id": repository, "sha": COMMIT, "siblings": [{"rfilename": name, "size": len(WEIGHTS)}]})
    for flag in ("True", "true"):
        site.pages[f"/api/models/{repository}/revision/main?blobs={flag}"] = 200, {}, about.encode()
    site.pages[f"/{repository}/resolve/main/{name}"] = 200, {"ETag": '"1"', "X-Repo-Commit": COMMIT}, WEIGHTS
    local = {"HF_HUB_CACHE": str(cache), "HF_ENDPOINT": site.url, "HF_HUB_OFFLINE": "0"}
    assert "models use recommended" in cli("models").stdout
    cli("config", "set", "llama.path", "no-such-program")
    assert "Install llama.cpp" in cli("models", "use", "recommended", env=local).stderr and site.asked == []
    cli("config", "set", "llama.path", sys.executable)
    chosen = json.loads(cli("models", "use", "recommended", "--json", env=local).stdout)
    assert chosen == f"llama:{repository}/SmolLM3-Q4_K_M"
