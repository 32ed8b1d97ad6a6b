"""With nothing set up, no code in the process or its children, native or not, asks the kernel for another host."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from drawn import drawing

EVERYTHING = """
import contextlib, io, os, sys, threading
from pathlib import Path
import anyio, httpx2
from mcp import Client, StdioServerParameters
from stilltrue import Memory, StilltrueError
from stilltrue.clock import Clock
from stilltrue.server.context import ServerState
from stilltrue.server.process import AppServer

files, kyoto = map(Path, sys.argv[1:])
with Memory() as memory:
    assert memory.add(files).skipped == [] and memory.search("lighthouse").hits
    memory.remember("I live in Lisbon.")
    memory.ask("What is on the page?", memory.ask("Where do I live?").chat)
    memory.watch(files)
    memory.trips.add("Kyoto", file=kyoto)
    memory.trips.plan("Kyoto", "2030-04-14", 1)
    memory.trips.export(format="html"), memory.trips.map(), memory.models(), memory.brief(), memory.status()
    with contextlib.suppress(StilltrueError):
        memory.do("Tidy up.", workspace=files)
    memory.forget(matching="Lisbon")
    memory.backup(files.with_name("backup"), "a made-up passphrase"), memory.export(io.StringIO())
    assert memory.doctor().ok and memory.reindex(missing=True)

    server = AppServer(ServerState(memory, Clock()), 0)
    (thread := threading.Thread(target=server.run)).start()
    for path in ("/", "/api/search?q=page", "/api/status", "/api/openapi.json"):
        bearer = {"Authorization": f"Bearer {server.address.token}"}
        httpx2.get(server.address.url + path, headers=bearer, trust_env=False, timeout=60)
    server.stop(), thread.join()

    async def assist():
        command = StdioServerParameters(command=sys.executable, args=["-m", "stilltrue", "mcp"], env=dict(os.environ))
        async with Client(command) as client:
            assert not (await client.call_tool("remember", {"text": "We use Postgres."})).is_error

    anyio.run(assist)
    assert memory.outbound() == []
print(server.address.url.rpartition(":")[2])
"""


def test_the_whole_product_makes_no_connection_but_to_its_own_server(model_folder, tmp_path, write, missing):
    strace = shutil.which("strace") or missing("Install strace.")
    from docx import Document
    from fpdf import FPDF

    files = write("page.html", "<title>A page</title><img src='https://example.com/a.png'><p>Words on a page.").parent
    write("mail.eml", "From: a@example.com\nDate: 9 Mar 2026 09:00 +0000\nSubject: Hello\n\nA mail.")
    word, pdf = Document(), FPDF()
    word.add_paragraph("A letter.")
    word.save(files / "letter.docx")
    pdf.add_page(), pdf.set_font("helvetica"), pdf.text(20, 20, "A paper, with words enough to be read as text.")
    pdf.output(files / "paper.pdf")
    drawing("The keeper of the lighthouse retired", (900, 300)).save(files / "screenshot.png")

    trace, kyoto = tmp_path / "trace", Path(__file__).parents[2] / "examples" / "kyoto.json"
    watching = [strace, "-f", "--seccomp-bpf", "-qq", "-o", trace, "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    done = subprocess.run([*watching, sys.executable, "-c", EVERYTHING, files, kyoto], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    addressed = set(re.findall(r'sin6?_port=htons\((\d+)\).*?"([^"]+)"', trace.read_text()))
    assert addressed == {(done.stdout.strip(), "127.0.0.1")}
