"""The errors and notes that are worded differently for the terminal, the web app and an assistant (the three faces).

A terminal user is told which command to run, and a user of the app which control to use. An assistant is pointed to
its own tools, or to the user. A face with no advice of its own gets the terminal's.

To change such a message, edit `WORDINGS`, here or in a feature's `messages.py`. Any other message is written where it
is raised: search for its words.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Face = Literal["terminal", "app", "assistant"]
MessageParts = dict[str, str | int]
StoredCodes = dict[str, tuple[str, MessageParts]]
"""The code and parts of each stored message, by its stored text."""

_face = ContextVar[Face]("face", default="terminal")


class Wording:
    """A message's templates: what happened, and then each face's advice. The terminal's advice is the default."""

    def __init__(self, problem: str, terminal: str, *, app: str | None = None, assistant: str | None = None) -> None:
        self.problem = problem
        self.advice: dict[Face, str] = {
            "terminal": terminal,
            "app": terminal if app is None else app,
            "assistant": terminal if assistant is None else assistant,
        }

    def fill(self, code: str, parts: MessageParts) -> "Message":
        return Message(f"{self.problem} {self.advice[_face.get()]}".format(**parts).strip(), code, parts)


def command_wording(problem: str, command: str, *, app: str | None = None) -> Wording:
    """Word a problem that a command fixes. An assistant is told that the user can run the command."""
    return Wording(problem, f"Run {command}", app=app, assistant=f"The user can run {command}")


_NEW_PASSPHRASE = "run `stilltrue sync --new-passphrase` on a device that syncs there."
_NEW_PASSPHRASE_IN_APP = "change the passphrase on a device that syncs there."

WORDINGS = {
    # Search and embedding
    "empty_memory": Wording(
        "",
        "This memory is empty. Add something with `stilltrue add` or `stilltrue remember`.",
        app="This memory is empty. Add files under Settings, or tell it something.",
        assistant="Nothing is stored here yet.",
    ),
    "embedding_pending": Wording(
        "{problem}",
        "If no import is running, run `stilltrue reindex --missing`.",
        app="That goes on in the background.",
        assistant="If no import is running, the user can run `stilltrue reindex --missing`.",
    ),
    "multilingual_pending": Wording(
        "{count} cannot be found from another language yet.",
        "If nothing is doing that in the background, run `stilltrue reindex --missing`.",
        app="That goes on in the background.",
        assistant="",
    ),
    "multilingual_unusable": Wording("Text in other languages is found by keyword only. {cause}", ""),
    "not_embedded": command_wording("{cause}.", "`stilltrue reindex --missing` to search by meaning too."),
    "embedder_mismatch": command_wording(
        "The embedder is {model}, but the index was made by {made_by}.", "`stilltrue reindex`."
    ),
    "embedder_dimensions": command_wording(
        "The embedder {model} now gives {given} dimensions, but the index has {expected}.", "`stilltrue reindex`."
    ),
    "embedder_download": command_wording(
        "The embedding model {model} could not be downloaded ({cause}).",
        "`stilltrue reindex --missing` when you are online, or set embedder.model to a folder.",
    ),
    "embedder_address": command_wording(
        "The provider {provider} has no usual address.", "`stilltrue config set embedder.base_url ADDRESS`."
    ),
    # Facts, changes, chats and tasks
    "text_too_long": Wording(
        "The text may have {limit:,} characters at most.",
        "Store a longer text with `stilltrue add`.",
        app="Add a longer text as a file, under Settings.",
        assistant="Shorten it.",
    ),
    "unknown_fact": Wording(
        "There is no fact_{number} here.",
        "`stilltrue facts` lists them.",
        app="Facts lists them.",
        assistant="The facts tool lists them.",
    ),
    "unknown_fact_history": Wording(
        "There is no fact_{number} here.", "`stilltrue facts --retired` lists them all.", app="Facts lists them all."
    ),
    "more_facts": Wording(
        "Leaving out {count}.",
        "`stilltrue facts` lists them all.",
        app="Facts lists them all.",
        assistant="The facts tool lists them all.",
    ),
    "unknown_change": Wording(
        "There is no change_{number} here.",
        "`stilltrue changes` lists them.",
        app="Changes lists them.",
        assistant="The changes tool lists them.",
    ),
    "more_changes": Wording(
        "Leaving out {count}.",
        "`stilltrue changes` lists them all.",
        app="Changes lists them all.",
        assistant="The changes tool lists them all.",
    ),
    "fact_unchanged": Wording(
        "That fact has not changed, and is not in doubt.",
        "`stilltrue changes` lists what has.",
        app="Changes lists what has.",
    ),
    "unknown_chat": Wording(
        "There is no chat_{number} here.",
        "`stilltrue chats` lists them. Leave the chat out to start a new one.",
        app="",
    ),
    "incognito_chat_ended": Wording(
        "That incognito chat has ended.", "Use `stilltrue chat --incognito` to hold one open.", app="Start a new chat."
    ),
    "nothing_to_undo": Wording("That task has no {change} to undo.", "`stilltrue tasks show` lists its files.", app=""),
    "statement_undone": Wording(
        "It was said before, and undone.", "`stilltrue why observation_{number}` shows how.", app="", assistant=""
    ),
    "fact_undone": Wording(
        "There is no fact_{number} here. It was undone.",
        "`stilltrue why fact_{number}` shows how.",
        app="",
        assistant="",
    ),
    "fact_retired": Wording("That fact is retired already.", "`stilltrue why fact_{number}` shows since when.", app=""),
    "unknown_statement": Wording("There is no {name} here.", "`stilltrue why` lists a fact's statements.", app=""),
    "source_of_answer": Wording(
        "A web or query result belongs to its answer.", "`stilltrue chats show ID --json` has it.", app="", assistant=""
    ),
    "unknown_task": Wording("There is no {name} here.", "`stilltrue tasks` lists them.", app=""),
    # Imports and watches
    "erased_text_left_out": Wording(
        "Left out {count}, wholly or in part, that you erased before or that has a text which you forgot.",
        "`stilltrue add --again` takes that in.",
        app="To take that in, run `stilltrue add --again` in a terminal.",
        assistant="",
    ),
    "deleted_files_kept": Wording(
        "{problem}. Their text is still kept.",
        "`stilltrue watch` lets it go with them.",
        app="Watching the folder lets it go with them.",
    ),
    "mailbox_not_a_page": Wording(
        "It is a mailbox.", "Use `stilltrue watch` with this address.", app="Watch it instead."
    ),
    "ambiguous_date": Wording(
        "{date!r} could have the day or the month first. Write it as YYYY-MM-DD, or",
        "run `stilltrue config set time.date_order dmy` (or mdy).",
        app="choose which under Settings, General.",
    ),
    "ambiguous_date_order": Wording(
        "{place}: {date} could have the day or the month first, and no other date in it settles that.",
        "Add it with --date-order dmy or --date-order mdy, or set time.date_order.",
        app="",
    ),
    "unknown_format": Wording(
        "It is not text, nor a format that",
        "`stilltrue add --help` lists. Save it as one.",
        app="stilltrue reads. Save it as one.",
    ),
    "no_readable_files": Wording(
        "It has no files of a format that", "`stilltrue add --help` lists.", app="stilltrue reads."
    ),
    "other_files_left_out": Wording(
        "Passed over {count} of other kinds ({endings}).",
        "A text file of any kind is read when you name it.",
        app="A text file of any kind is read when you add it by itself.",
    ),
    "hidden_files_left_out": Wording(
        "Passed over what is hidden, linked or a program's own: {count} ({names}).",
        "To add one, name it.",
        app="To read one, add it by itself.",
    ),
    "unknown_author": Wording(
        "{cause}, so nothing was learnt.",
        "Give --me with one of: {authors}.",
        app="Give your name as one of: {authors}.",
    ),
    "learning_from_page": Wording(
        "A page never states facts about you.", "Leave out --learn.", app="Turn off “Learn facts”."
    ),
    "incomplete_slot": Wording(
        "To track a page as a fact,",
        'give both, as in --subject "Red line" --attribute status.',
        app="say both what it is about and what it tells.",
    ),
    "page_part_needed": Wording(
        "{problem}",
        "Pick the part with --select (CSS, or a path into JSON) or --line WORDS.",
        app="Give the part of the page to take.",
    ),
    "unknown_watch": Wording("There is no watch {name!r}.", "`stilltrue watch --list` shows them.", app=""),
    "file_became_page": Wording(
        "It gave a file before, and now a web page, perhaps to sign in. Its text is kept.",
        "If the page is what you want, name the URL to `stilltrue watch` again.",
        app="If the page is what you want, watch it again.",
    ),
    # Models
    "statement_model_missing": Wording(
        "The statement model is not on this machine yet.",
        "`stilltrue changes` downloads it.",
        app="Opening Changes downloads it.",
    ),
    "task_needs_model": Wording(
        "Acting needs a language model, and none is set.",
        "Choose one with `stilltrue models use PROVIDER:NAME`, such as ollama:qwen3. "
        "`stilltrue models --help` says more.",
        app="Choose one under Settings, Models.",
    ),
    "provider_key_missing": Wording(
        "{provider} needs a key.",
        "Put it in the variable {variable}, or run `stilltrue keys set {provider}`.",
        app="Give it under Settings, Models, or in the variable {variable}.",
        assistant="The user can run `stilltrue keys set {provider}`.",
    ),
    "model_not_named": Wording(
        "No model is named.",
        "`stilltrue models` lists them, and `models use NAME` picks one.",
        app="Name one under Settings, Models.",
    ),
    "model_not_chosen": command_wording(
        "No model is chosen.", "`stilltrue config set model.name NAME`.", app="Name one under Settings, Models."
    ),
    "model_address": command_wording(
        "{provider} needs an address.",
        "`stilltrue config set model.base_url ADDRESS`. {hint}",
        app="Give it under Settings, Models. {hint}",
    ),
    # Sync
    "sync_not_set_up": Wording(
        "Sync is not set up.",
        "Give a folder, s3://BUCKET or a relay once: `stilltrue sync --remote DIR`.",
        app="Set it up under Settings, Sync.",
    ),
    "bad_batch": Wording(
        "{problem}",
        "If it stays so, run `stilltrue sync --repair` on a device that has read it.",
        app="If it stays so, use “Check and repair” on a device that has read it.",
    ),
    "unread_batches": command_wording("Some batches could not be read.", "`stilltrue sync`."),
    "sync_key_damaged": Wording(
        "{file} in {address} is damaged, or is still arriving. If it stays so,",
        _NEW_PASSPHRASE,
        app=_NEW_PASSPHRASE_IN_APP,
    ),
    "sync_key_absent": Wording(
        "{address} has batches but no {file}. If it is still arriving, wait. If it is lost,",
        _NEW_PASSPHRASE,
        app=_NEW_PASSPHRASE_IN_APP,
    ),
    "sync_key_lost": Wording(
        "{address} has lost its {file}.",
        "`stilltrue sync --new-passphrase` writes it again.",
        app="Changing the passphrase writes it again.",
    ),
    "remote_restarted": command_wording(
        "{address} was started afresh by another device.",
        "`stilltrue sync --off`, then give --remote again.",
        app="Stop syncing, and then set it up again.",
    ),
    # The key and the database
    "keychain_unusable": Wording(
        "The system's keychain cannot be used ({cause}).",
        "Unlock it, or use a passphrase with `stilltrue lock`.",
        app="Unlock it, or lock with a passphrase.",
    ),
    "key_in_file": Wording(
        "The key is in a file beside the database. That protects a copy of the database alone, "
        "but not against someone who can read the whole folder.",
        "`stilltrue lock` changes that.",
        app="",
    ),
    "database_damaged": command_wording(
        "{path} is damaged, or the key beside it belongs to another database. It was left as it is.",
        "`stilltrue restore FILE --replace` with a backup, or use another folder with --home.",
    ),
    "database_failed": command_wording("The database refused a step ({cause}).", "`stilltrue doctor`."),
}


class Message(str):
    """A message's text, which also carries its `code` and the `parts` that were filled in."""

    code: str
    parts: MessageParts

    def __new__(cls, text: str, code: str = "", parts: MessageParts | None = None) -> "Message":
        message = super().__new__(cls, text)
        message.code, message.parts = code, parts or {}
        return message


def user_message(code: str, /, **parts: str | int) -> Message:
    """Fill in the message with this code, worded for the face that made the current call."""
    return WORDINGS[code].fill(code, parts)


@contextmanager
def worded_for(face: Face) -> Iterator[None]:
    """Word messages for `face` within this block. A new thread starts with the terminal's wording."""
    token = _face.set(face)
    try:
        yield
    finally:
        _face.reset(token)


def split_for_storage(messages: list[str]) -> tuple[list[str], StoredCodes]:
    """Return the terminal's wording of each message, and the codes and parts from which to word them again."""
    texts, codes = [], {}
    for message in messages:
        if isinstance(message, Message) and message.code in WORDINGS:
            with worded_for("terminal"):
                message = user_message(message.code, **message.parts)
            codes[str(message)] = (message.code, message.parts)
        texts.append(str(message))
    return texts, codes


def restore_from_storage(texts: list[str], codes: StoredCodes) -> list[str]:
    """Word stored messages for the current face, which may not be the face that stored them."""
    messages = {text: user_message(code, **parts) for text, (code, parts) in codes.items() if code in WORDINGS}
    return [messages.get(text, text) for text in texts]
