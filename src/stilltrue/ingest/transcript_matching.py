"""Store a coding assistant's message once, whether it comes first from a hook or from its transcript."""

from dataclasses import replace
from datetime import timedelta

from stilltrue.clock import to_micros
from stilltrue.documents import Document, digest
from stilltrue.ingest.masking import mask_passages
from stilltrue.sources.transcripts.messages import HookMessage
from stilltrue.store import transcripts
from stilltrue.store.database import Database
from stilltrue.store.tombstones import Tombstones, row_fingerprint


def with_stored_identity(database: Database, scope: str | None, document: Document) -> Document:
    """Give a transcript's message the identity under which a hook stored it, even if it was erased since."""
    if not document.alias:
        return document
    with database.read() as tx:
        gid = digest(scope or tx.scope, document.alias)
        is_known = transcripts.document_id(tx, gid) or Tombstones(tx).has(row_fingerprint(gid))
    return replace(document, content=document.alias) if is_known else document


def new_hook_document(database: Database, scope: str | None, message: HookMessage) -> Document | None:
    """Return `None` if the message is empty or stored already. The same words at a later turn are a new message."""
    document = message.to_document()
    if not (passages := list(document.passages)):
        return None
    with database.read() as tx:
        stored = transcripts.list_messages(tx, scope or tx.scope, document.thread)
    words = " ".join(passage.text for passage in mask_passages(passages)[1]).split()
    own = [one for one in stored if one.author == message.role]
    same = [one for one in own if one.text.split() == words]
    # A transcript and a hook stamp one message at slightly different times.
    if same and (same[-1] is own[-1] or same[-1].time > to_micros(message.time - timedelta(minutes=1))):
        return None
    return replace(message.to_document(len(same)), title=stored[-1].title if stored else document.title)
