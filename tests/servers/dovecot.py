"""Dovecot, a real IMAP server, on loopback. Clients reach it through a relay that can drop their connection."""

import grp
import ipaddress
import os
import pwd
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from imapclient import IMAPClient
from processes import eventually

from servers.seaweed import free_ports

PROGRAM = shutil.which("dovecot") or shutil.which("dovecot", path="/usr/sbin")
PASSWORD = "made-up-pässword"
# Any user name is an account, so each test has its own. Written for Dovecot 2.3.
CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{folder}/certificate.pem
ssl_key = <{folder}/key.pem
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
auth_failure_delay = 0
imap_fetch_failure = no-after
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = 0
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


class Dovecot:
    def __init__(self, folder, port):
        self.folder, self.port, self.certificate = folder, port, folder / "certificate.pem"

    def client(self, user):
        """The user's own mail program."""
        context = ssl.create_default_context(cafile=self.certificate)
        client = IMAPClient("127.0.0.1", self.port, ssl_context=context, timeout=30)
        client.plain_login(user, PASSWORD)
        return client

    def is_up(self):
        with suppress(OSError), self.client("probe"):
            return True


@contextmanager
def dovecot():
    # Dovecot will not read mail as root. Its user must reach the folder, and TMPDIR may be private.
    account = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    with TemporaryDirectory(dir="/tmp") as name:
        server = Dovecot(folder := Path(name), *free_ports(1))
        folder.chmod(0o755)
        (folder / "mail").mkdir()
        os.chown(folder / "mail", account.pw_uid, account.pw_gid)
        _write_certificate(folder)
        names = {"user": account.pw_name, "group": grp.getgrgid(account.pw_gid).gr_name}
        (folder / "conf").write_text(CONFIG.format(folder=folder, port=server.port, password=PASSWORD, **names))
        command = [PROGRAM, "-F", "-c", folder / "conf"]
        with (folder / "log").open("a") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                assert eventually(server.is_up), (folder / "log").read_text()[-2000:]
                yield server
            finally:
                process.terminate()


@contextmanager
def relay(port):
    """Each connection takes the first of `limits`, and is dropped once the server has sent that many bytes."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            server.connections += 1
            left = server.limits.pop(0) if server.limits else 2**40
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as upstream:
                for end in (upstream, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while left:
                    ready = select.select([self.request, upstream], [], [])[0][0]
                    if not (data := ready.recv(min(left, 2**16))):
                        return
                    if ready is upstream:
                        left, server.sent = left - len(data), server.sent + len(data)
                    (self.request if ready is upstream else upstream).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.limits, server.connections, server.sent, server.daemon_threads = [], 0, 0, True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def _write_certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=A test's mail server")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
