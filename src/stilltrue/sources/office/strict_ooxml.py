"""Rename the namespaces of a Strict Open XML file to the usual ones, which are the only ones that openpyxl knows."""

import io
import re
import zipfile

from stilltrue.sources.files.zip_packages import ZipPackage
from stilltrue.sources.inputs import MB

_STRICT = b"http://purl.oclc.org/ooxml/"
_NAMESPACE = re.compile(rb"""(?<=["'])""" + re.escape(_STRICT) + rb"(\w+)/")


def is_strict(package: ZipPackage) -> bool:
    return _STRICT in package.read("_rels/.rels")


def to_transitional(package: ZipPackage) -> io.BytesIO:
    """Return a packed copy of the XML parts. It is kept in memory, so that no unencrypted text reaches the disk."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in package.parts.items():
            if name.endswith((".xml", ".rels")):
                with part.open() as strict, archive.open(name, "w", force_zip64=True) as usual:
                    # A sheet declares its namespaces at its start, and the lists of relationships are small.
                    start = strict.read(16 * MB)
                    usual.write(_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", start))
                    while block := strict.read(MB):
                        usual.write(block)
    return copy
