"""Read Slack's export: a folder for each channel with a file for each day, and lists of names beside the folders."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from stilltrue.documents import SLACK_APP, Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources import nearby_files
from stilltrue.sources.chats import messengers
from stilltrue.sources.chats.conversations import as_dict, as_list, as_str
from stilltrue.sources.chats.messengers import ChatMessage
from stilltrue.sources.chats.slack_text import message_text, own_words
from stilltrue.sources.files.json_streams import read_json_values
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.nearby_files import NearbyFile

MAX_MESSAGE_MB = 16
_USER_LISTS = ("users.json", "org_users.json")
_CHANNEL_LISTS = ("channels.json", "groups.json", "dms.json", "mpims.json")
_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d(?: ?\(\d+\))?\.json", re.IGNORECASE)
_TIMESTAMP = re.compile(r'"ts"\s*:\s*"\d{9,10}\.\d{6}"')
_NOTICE = re.compile(
    r"(?:channel|group)_(?!topic|purpose)\w+|(?:un)?pinned_item|bot_(?!message)\w+|tombstone|message_deleted"
    r"|message_replied|huddle_thread|sh_room_\w+|joiner_notification\w*|app_conversation_\w+"
)
_TYPED_BY_AUTHOR = ("", "thread_broadcast", "file_share", "me_message", "message_changed")


@dataclass(frozen=True)
class _Workspace:
    names: dict[str, str]
    """The names of people and channels, by id."""
    channels: dict[str, tuple[str, str]]
    """The id and title of each channel, by the name of its folder."""
    problems: list[str]


def is_slack(start: str, name: str) -> bool:
    return bool(_DAY_FILE.fullmatch(name) and re.match(r"\s*\[\s*\{", start) and _TIMESTAMP.search(start))


def read_slack(source: SourceInput) -> Iterator[Document]:
    path = nearby_files.input_path(source)
    root = path.parent.parent if path else None
    files = [(name, nearby_files.find_file(source, root / name)) for name in _USER_LISTS + _CHANNEL_LISTS if root]
    workspace = _read_workspace(tuple((name, file) for name, file in files if file))
    for problem in workspace.problems:
        source.problem(problem)
    folder = path.parent.name if path else ""
    channel = workspace.channels.get(folder, (folder, f"#{folder}" if folder else SLACK_APP))
    for place, value in read_json_values(source.open_text(), "Message", MAX_MESSAGE_MB):
        exported = _apply_edit(as_dict(value))
        if _NOTICE.fullmatch(as_str(exported.get("subtype"))):
            continue
        if message := _message(source, exported, workspace.names, channel):
            yield from messengers.message_document(SLACK_APP, message)
        else:
            source.problem(f"{place} has no time, so it was passed over.")


def _apply_edit(exported: dict[str, Any]) -> dict[str, Any]:
    """Turn the record of an edit, which some exports have, into the message as it was after the edit."""
    if exported.get("subtype") != "message_changed":
        return exported
    original = as_dict(exported.get("original") or exported.get("previous_message"))
    edited = as_dict(exported.get("message")) or {**exported, "ts": original.get("ts", exported.get("ts"))}
    return {**original, "edited": {"ts": exported.get("ts")}, **edited}


def _message(
    source: SourceInput, exported: Mapping[str, Any], names: Mapping[str, str], channel: tuple[str, str]
) -> ChatMessage | None:
    if not (time := messengers.parse_unix_time(source, exported.get("ts"))):
        return None
    user, subtype = as_str(exported.get("user")), as_str(exported.get("subtype"))
    # An app may post under any name, so nothing that it posts is anyone's own words.
    is_typed = subtype in _TYPED_BY_AUTHOR and not exported.get("bot_id")
    bot = as_str(exported.get("username")) or as_str(as_dict(exported.get("bot_profile")).get("name"))
    channel_id, title = channel
    return ChatMessage(
        # Without the channel, which is known only from files that may be missing or renamed.
        id=f"{user or as_str(exported.get('bot_id'))}/{exported['ts']}",
        wording=as_str(exported.get("text")) or message_text(exported, {}),
        text=message_text(exported, names),
        own_words=own_words(exported, names) if is_typed else "",
        author=names.get(user) or _person_name(as_dict(exported.get("user_profile"))) or bot or user,
        time=time,
        edited=messengers.parse_unix_time(source, as_dict(exported.get("edited")).get("ts")),
        thread=f"{channel_id} {as_str(exported.get('thread_ts'))}",
        title=title,
    )


@lru_cache(maxsize=1)  # An export has thousands of days, and one set of lists.
def _read_workspace(files: tuple[tuple[str, NearbyFile], ...]) -> _Workspace:
    workspace = _Workspace({}, {}, [])
    for list_name, file in files:
        for entry in _entries(list_name, file, workspace.problems.append):
            entry_id, name = as_str(entry.get("id")), as_str(entry.get("name"))
            if list_name in _USER_LISTS:
                workspace.names[entry_id] = _person_name(entry)
            elif list_name in ("dms.json", "mpims.json"):
                members = (
                    workspace.names.get(member) or member for member in map(as_str, as_list(entry.get("members")))
                )
                workspace.channels[name or entry_id] = entry_id, ", ".join(sorted(members))
            else:
                workspace.names[entry_id], workspace.channels[name] = name, (entry_id, f"#{name}")
    return workspace


def _entries(name: str, file: NearbyFile, problem: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    with file.open_text() as text:
        try:
            yield from (as_dict(value) for _, value in read_json_values(text, "Entry", MAX_MESSAGE_MB))
        except UnreadableInputError as error:
            problem(error.as_message(f"Some names are missing, because of {name}: "))


def _person_name(user: Mapping[str, Any]) -> str:
    fields = {**user, **{name: value for name, value in as_dict(user.get("profile")).items() if value}}
    return as_str(fields.get("real_name")) or as_str(fields.get("display_name")) or as_str(fields.get("name"))
