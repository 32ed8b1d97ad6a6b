"""Makes src/stilltrue/capture/privacy/private_windows.json from Firefox's and Chromium's own translations.

On Debian, in an empty folder:

    apt-get download 'firefox-esr-l10n-*' chromium-l10n
    python path/to/scripts/private_windows.py *.deb

It needs `fluent.syntax` and dpkg-deb. Give the packages of several Firefox versions to get the titles of each.
"""

import io
import json
import re
import struct
import subprocess
import sys
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from fluent.syntax import ast, parse

OUTPUT = Path(__file__).parents[1] / "src" / "stilltrue" / "capture" / "privacy" / "private_windows.json"
CREDIT = {
    "firefox": "From Firefox's language packs, by Mozilla's localizers, under the Mozilla Public License 2.0.",
    "chromium": "From Chromium's locale files, by the Chromium Authors, under the BSD 3-Clause License.",
}
BRAND = "{brand}"
FIREFOX_TITLE = re.compile(
    r"browser-main-private-.*|browser-main-window-titles(?:-mac)?\.data-(?:content-)?title-private"
)
FIREFOX_BADGE = "private-browsing-indicator-label"
CHROMIUM_BADGE = "IDS_AVATAR_BUTTON_INCOGNITO"


def files_in(package: str, endings: tuple[str, ...]) -> dict[PurePosixPath, bytes]:
    packed = subprocess.run(["dpkg-deb", "--fsys-tarfile", package], check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        members = [one for one in archive if one.isfile() and one.name.endswith(endings)]
        return {PurePosixPath(one.name): archive.extractfile(one).read() for one in members}


def spellings(pattern: ast.Pattern) -> list[str]:
    """One for each platform. The page's title is left out, and the brand is a placeholder."""
    found = [""]
    for element in pattern.elements:
        match getattr(element, "expression", element):
            case ast.TextElement(value=text) | ast.StringLiteral(value=text):
                parts = [text]
            case ast.SelectExpression(variants=variants):
                parts = [one for variant in variants for one in spellings(variant.value)]
            case ast.TermReference():
                parts = [BRAND]
            case _:
                parts = [""]
        found = [start + part for start in found for part in parts]
    return found


def firefox_strings(pack: bytes) -> Iterator[tuple[str, str]]:
    with zipfile.ZipFile(io.BytesIO(pack)) as archive:
        sources = [archive.read(name).decode() for name in archive.namelist() if name.endswith("/browser/browser.ftl")]
    for message in (one for source in sources for one in parse(source).body if isinstance(one, ast.Message)):
        patterns = {f"{message.id.name}.{one.id.name}": one.value for one in message.attributes}
        for name, pattern in (patterns | {message.id.name: message.value}).items():
            if pattern and (FIREFOX_TITLE.fullmatch(name) or name == FIREFOX_BADGE):
                kind = "firefox badges" if name == FIREFOX_BADGE else "firefox titles"
                yield from ((kind, " ".join(text.split()).strip(" -–—")) for text in spellings(pattern))


def chromium_badges(pack: bytes, names: str) -> list[str]:
    """A .pak file of version 5 has a header, (id, offset) pairs, and (id, index) pairs for repeated strings."""
    wanted = int(re.search(rf"^{CHROMIUM_BADGE},(\d+),", names, re.MULTILINE)[1])
    version, count, repeated = struct.unpack_from("<I4xHH", pack)
    if version != 5:
        sys.exit(f"A locale file has version {version}. Teach this script that format.")
    entries = list(struct.iter_unpack("<HI", pack[12 : (end := 12 + 6 * (count + 1))]))
    places = {id: place for place, (id, _) in enumerate(entries)}
    places |= dict(struct.iter_unpack("<HH", pack[end : end + 4 * repeated]))
    message = pack[entries[places[wanted]][1] : entries[places[wanted] + 1][1]].decode()
    # It has a form for each number of windows: {0,plural, =1{Incognito}other{Incognito (#)}}.
    return [" ".join(form.split()) for form in re.findall(r"\{([^{}]+)\}", message)]


def main(packages: list[str]) -> None:
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    versions = set()
    for package in packages:
        name, version = Path(package).name.split("_")[:2]
        versions.add(f"{name.partition('-l10n')[0]} {version.partition('-')[0]}")
        files = files_in(package, (".xpi", ".pak", ".pak.info"))
        for path, data in files.items():
            if path.suffix == ".xpi":
                for kind, text in firefox_strings(data):
                    found[kind][path.name.removeprefix("langpack-").partition("@")[0]].add(text)
            elif path.suffix == ".pak" and "_" not in path.name:  # The others hold only forms for a gender.
                names = files[path.with_suffix(".pak.info")].decode()
                found["chromium badges"][path.stem].update(chromium_badges(data, names))
    if len(found) != 3:
        sys.exit(__doc__)
    lines = [f'"credit": {json.dumps(CREDIT, indent=1)}', f'"versions": {json.dumps(sorted(versions))}']
    for kind, locales in sorted(found.items()):
        rows = [
            f' "{name}": {json.dumps(sorted(texts), ensure_ascii=False)}' for name, texts in sorted(locales.items())
        ]
        lines.append(f'"{kind}": {{\n' + ",\n".join(rows) + "\n}")
        print(f"{kind}: {len(locales)} locales")
    OUTPUT.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
