"""Build the web app into the package, unless it is up to date. Without Node.js, warn and let the install go on."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

WEB = Path(__file__).resolve().parent
BUILT = WEB.parent / "src" / "stilltrue" / "server" / "static"


def build() -> bool:
    sources = [*WEB.glob("*.*"), *WEB.glob("public/**/*.*"), *WEB.glob("src/**/*.*")]
    steps = (
        (WEB / "node_modules" / ".installed", [WEB / "package-lock.json"], ["ci", "--include=dev", "--ignore-scripts"]),
        (BUILT / ".built", sources, ["run", "build"]),
    )
    for stamp, files, arguments in steps:
        wanted = _digest(files)
        if stamp.is_file() and stamp.read_text() == wanted:
            continue
        npm = shutil.which("npm")
        if not npm or subprocess.run([npm, "--silent", *arguments], cwd=WEB, stdout=subprocess.DEVNULL).returncode:
            print("The web app could not be built. That needs Node.js 20.19 or later, with npm.", file=sys.stderr)
            return False
        stamp.write_text(wanted)
    return True


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.name.encode() + file.read_bytes() for file in sorted(files))).hexdigest()


if __name__ == "__main__":
    sys.exit(not build())
