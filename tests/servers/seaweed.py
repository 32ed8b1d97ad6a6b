"""SeaweedFS, a real S3 server, on loopback."""

import json
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
from processes import eventually

PROGRAM = shutil.which("weed") or shutil.which("weed", path=Path(__file__).parents[2] / ".s3" / "bin")
KEYS = {"AWS_ACCESS_KEY_ID": "made-up-id", "AWS_SECRET_ACCESS_KEY": "made-up-secret"}
BUCKET = "memories"


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def seaweed(folder):
    """Yields the environment with which to reach it."""
    credentials = [dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))]
    identity = {"name": "tester", "credentials": credentials, "actions": ["Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = ports | {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.config": folder / "s3.json"}
    options |= {"s3.ip.bind": "127.0.0.1", "s3.port.iceberg": 0, "master.telemetry": "false", "volume.max": 20}
    options |= {"master.volumeSizeLimitMB": 16, "master.electionTimeout": "300ms", "volume.minFreeSpace": "1MiB"}
    command = [PROGRAM, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def is_up():
        with suppress(httpx2.HTTPError), httpx2.Client(trust_env=False) as client:
            made = client.post(f"http://127.0.0.1:{ports['filer.port']}/buckets/{BUCKET}/")
            return made.status_code < 500 and client.get(endpoint).status_code < 500

    with (folder / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as server:
        try:
            assert eventually(is_up, 120), (folder / "log").read_text()[-2000:]
            yield KEYS | {"AWS_ENDPOINT_URL": endpoint}
        finally:
            server.kill()  # Asked politely, it takes half a minute.
