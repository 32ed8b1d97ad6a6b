"""Decide which of a folder's files to open, alike for a folder on disk and one that was dropped on the app."""

from pathlib import PurePath, PurePosixPath

from stilltrue.errors import UsageError
from stilltrue.ingest.report import ImportLog
from stilltrue.models import ocr
from stilltrue.results.ingest import FolderSelection
from stilltrue.settings import Settings
from stilltrue.sources import folders
from stilltrue.sources.files import notion
from stilltrue.sources.formats import is_supported_name
from stilltrue.sources.pictures.reader import PICTURE_EXTENSIONS

KEY_FILE_REASON = "It looks like a file of keys or passwords, and those are never stored."
_MAX_DEPTH = 100
_UNPACKED_EXPORT_NOTE = (
    "Dropped files are read one by one, so a Slack export may lack names, and a Notion export may repeat rows. "
    "Drop its ZIP instead, or add the folder by its path, under Settings."
)


def should_open(path: PurePath, settings: Settings, log: ImportLog) -> bool:
    """Whether to open a file that was found in a folder. If not, the log says why."""
    if folders.is_key_file(path):
        log.skip(str(path), KEY_FILE_REASON)
    elif path.suffix.lower() in PICTURE_EXTENSIONS and settings.get("ocr.in_folders") == "on":
        if ocr.is_installed():
            return True
        log.unread_pictures += 1
    elif is_supported_name(PurePosixPath(path.name)):
        return True
    else:
        log.skip_unsupported_format(path.suffix)
    return False


def select_dropped_files(paths: list[str], settings: Settings) -> FolderSelection:
    """Choose the files that the app should upload, so that the others never leave the browser."""
    by_path = {PurePosixPath(path.lstrip("/")): path for path in paths}
    if any(not 2 <= len(path.parts) <= _MAX_DEPTH for path in by_path):
        raise UsageError(f"Give each file as FOLDER/NAME, at most {_MAX_DEPTH} levels deep.")
    log = ImportLog()
    found = folders.walk_listing(by_path, log.skip_non_document)
    chosen = [by_path[path] for path in found if should_open(path, settings, log)]
    if any(path.name == "channels.json" or notion.is_notion(path) for path in by_path):
        log.notes.append(_UNPACKED_EXPORT_NOTE)
    log.add_summary_notes()
    return FolderSelection(chosen, log.skipped, log.notes)
