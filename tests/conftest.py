import gc
import json
import os
import signal
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from datetime import datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import apsw
import pytest
from forks import Fork
from hypothesis import settings
from servers.cast import Cast
from servers.chat import Compatible

from stilltrue import Memory
from stilltrue.settings import Settings

settings.register_profile("seeded", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("seeded")

NOW = datetime(2026, 3, 9, 12)  # A Monday.


def pytest_configure():
    # No test may touch the keychain of whoever runs it. `tests/secret_service.py` starts one for those that need it.
    os.environ.update(PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring", DBUS_SESSION_BUS_ADDRESS="disabled:")
    # As in the command: the collector would walk the libraries' million objects again and again.
    gc.set_threshold(100_000)
    # A job in the background ignores Ctrl-C, and the commands that tests interrupt would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since a test often waits for a window, a timer or a download."""
    return (yield) + 1


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("STILLTRUE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    # No test may record the screen of whoever runs it.
    for name in ("FORCE_COLOR", "STILLTRUE_MODEL", "DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def missing():
    """Skips the test for want of something from outside. Under CI it fails it."""
    return lambda reason: (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory, missing):
    from stilltrue.models import hub

    with Memory(tmp_path_factory.mktemp("model")) as memory:
        if notes := memory.add({"text": "Fetches the model, once."}).notes:
            missing(notes[0])
        if notes := memory.ask("What is fetched?").notes:  # The reader.
            missing(notes[0])
        if notes := memory.find_changes().notes:  # The statement model.
            missing(notes[0])
        return hub.find_embedder(memory.config.get("embedder.model")).folder


@pytest.fixture(scope="session")
def shared(missing):
    folder = Path(__file__).parents[2] / "shared" / "data"
    return folder if folder.is_dir() else missing(f"The public benchmark data is not in {folder}.")


@pytest.fixture(scope="session")
def samples(shared):
    return shared.with_name("samples")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def memory(home, model_folder):
    with Memory(home, now=NOW) as opened:
        yield opened


@pytest.fixture
def keyword_memory(home):
    """With no embedder, a hit is proof that the words matched."""
    with Memory(home, now=NOW) as opened:
        opened.config.set("embedder.model", "none")
        yield opened


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def zipped(write):
    def zipped(name, files, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(write(name, b""), "w", method) as archive:
            for inner, content in files.items():
                archive.writestr(inner, content)
        return Path(archive.filename)

    return zipped


@pytest.fixture
def kept(keyword_memory, sql):
    """Returns every chunk that is not outdated, in order of id."""

    def kept():
        with closing(sql()) as connection:
            numbers = connection.execute("SELECT id FROM chunks WHERE NOT outdated ORDER BY id").fetchall()
        return [keyword_memory.show(f"chunk_{number}") for (number,) in numbers]

    return kept


@pytest.fixture
def stored(keyword_memory, kept):
    """Adds something that must be read without complaint, and returns all that is then kept."""

    def stored(source, **options):
        assert keyword_memory.add(source, **options).skipped == []
        return kept()

    return stored


@pytest.fixture
def sql(home):
    """Opens the database behind the product's back."""

    def sql():
        connection = apsw.Connection(str(home / "memory.db"))
        connection.set_busy_timeout(10_000)
        connection.pragma("cipher", "aegis")
        connection.pragma("key", "raw:" + (home / "key").read_text().strip())
        return connection

    return sql


@pytest.fixture
def cli():
    """Runs the command in a fork. With `env`, which a library may read as it loads, it starts a new interpreter."""

    def cli(*arguments, stdin=b"", env=None):
        environment = {**os.environ, "COLUMNS": "200", "PYTHONUTF8": "1", **(env or {})}
        run = partial(subprocess.run, input=stdin, capture_output=True, env=environment, timeout=300)
        if env is None:
            with closing(Fork(arguments, environment, Path.cwd())) as fork:
                done = run(fork.relay)
                done.returncode = fork.wait()
        else:
            done = run([sys.executable, "-m", "stilltrue", *map(str, arguments)])
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr
        return done

    return cli


@pytest.fixture
def site():
    """A web server on loopback. `pages` maps a path to its status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            status, headers, body = server.pages.get(self.path, (404, {}, b""))
            conditions = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
            if any(name in headers and headers[name] == self.headers[asked] for name, asked in conditions.items()):
                status, body = 304, b""
            server.answered.append(status)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.answered = {}, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def no_certificates(monkeypatch, tmp_path):
    """For servers that speak plain HTTP. Each client would spend longer on reading the bundle than on its requests."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


@pytest.fixture
def cast(home, no_certificates):
    """Makes a scripted model the one that answers in this home. Each call gives it a new script."""
    with Compatible() as server:

        def cast(**replies):
            home.mkdir(exist_ok=True)
            chosen = {"provider": "openai-compatible", "name": "large", "fast_name": "small", "base_url": server.url}
            for name, value in chosen.items():
                Settings(home).set(f"model.{name}", value)
            if Settings(home).get("answer.max_seconds") == "auto":  # A provider's library can be slow to load.
                Settings(home).set("answer.max_seconds", "120")
            server.script = Cast(**replies)
            return server.script

        yield cast


@pytest.fixture
def connect():
    from assistants import connections

    with connections() as connect:
        yield connect
