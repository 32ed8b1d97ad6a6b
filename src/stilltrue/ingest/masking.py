"""Mask keys, tokens and card numbers in transcripts, chats and mail before they are stored. Count other secrets."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from stilltrue.documents import PARTIAL_MAIL_KIND, Document, Passage, SourceVersion
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.store.chunk_writer import ChunkCounts
from stilltrue.store.database import Database
from stilltrue.store.documents import document_chunks
from stilltrue.store.tombstones import Tombstones
from stilltrue.text.formatting import format_count
from stilltrue.text.secrets.detector import SecretSpan, find_secrets, mask_spans

_CONVERSATION_KINDS = ("message", PARTIAL_MAIL_KIND, "quoted", "speech")
# A password in prose stays: the owner may ask for it, and its wording is too easily mistaken to lose text over.
_MASKED_KINDS = ("key", "card")
_NAMES = {"key": "key or token", "card": "card number", "password": "password"}
_PLURALS = {"key": "keys or tokens", "card": "card numbers", "password": "passwords"}
# The chunker slices only a word that is longer than this.
_MAX_UNSPLIT_WORD = 100


class ImportMasker:
    def __init__(self, database: Database, again: bool, tally: ChunkCounts) -> None:
        self._database, self._again, self._tally = database, again, tally
        self._masked, self._kept = Counter[str](), Counter[str]()

    def mask(self, source_version: SourceVersion, document: Document) -> Document:
        """Mask a conversation. Its content digest stays, so it still matches a copy that was stored unmasked."""
        if document.kind not in _CONVERSATION_KINDS and not (
            document.kind == "record" and (document.author or document.app)
        ):
            return replace(document, passages=self._count_secrets(document))
        document = replace(document, passages=list(document.passages))
        labels = {document.title, document.url, *(passage.heading for passage in document.passages)}
        masked_labels = {label: mask_spans(label, _secrets_to_mask(find_secrets(label))) for label in labels if label}
        found, passages = mask_passages(list(document.passages))
        if not found and all(label == masked for label, masked in masked_labels.items()):
            return document
        is_new, unerased = self._compare_with_stored(source_version, document)
        if unerased != document.passages:
            found, passages = mask_passages(unerased)
        for secret in found if is_new else ():
            (self._masked if secret.kind in _MASKED_KINDS else self._kept)[secret.kind] += 1
        passages = [
            replace(passage, heading=passage.heading and masked_labels.get(passage.heading)) for passage in passages
        ]
        title, url = (label and masked_labels[label] for label in (document.title, document.url))
        return replace(document, passages=passages, title=title, url=url)

    def notes(self) -> list[str]:
        notes = []
        if listed := _format_counts(self._masked):
            notes.append(f"Masked {listed} in messages before they were stored.")
        if listed := _format_counts(self._kept):
            notes.append(f"Kept {listed} for you. Secrets are masked for assistants and hosted models.")
        return notes

    def _count_secrets(self, document: Document) -> Iterator[Passage]:
        for passage in document.passages:
            context = "\n".join(filter(None, [document.title, passage.heading]))
            self._kept.update(secret.kind for secret in find_secrets(passage.text, context))
            yield passage

    def _compare_with_stored(self, source_version: SourceVersion, document: Document) -> tuple[bool, list[Passage]]:
        """Return whether the document is new, and its passages less those that were erased while unmasked."""
        with self._database.write() if self._again else self._database.read() as tx:
            tx.scope = source_version.scope or tx.scope
            tombstones, passages = Tombstones(tx), document.passages
            if tombstones.exist:
                erased = ImportFilter(tombstones, tx.scope, self._again)
                left = erased.filter_document(document, source_version.location)
                passages = list(left.passages) if left else []
                self._tally.erased += erased.left_out
            return self._again or not document_chunks(tx, document.content), list(passages)


def mask_passages(passages: list[Passage]) -> tuple[list[SecretSpan], list[Passage]]:
    """Search the passages as one text, since a long key may continue in the next chunk."""
    texts = [passage.text + ("" if _ends_mid_word(passage.text) else "\n") for passage in passages]
    found = [secret for secret in find_secrets("".join(texts)) if secret.kind != "guess"]
    to_mask, masked = _secrets_to_mask(found), []
    for passage, start in zip(passages, accumulate(map(len, texts), initial=0), strict=False):
        end = start + len(passage.text)
        within = (one for one in to_mask if one.start < end and one.end > start)
        own = [SecretSpan(max(one.start, start) - start, min(one.end, end) - start, one.kind) for one in within]
        masked.append(replace(passage, text=mask_spans(passage.text, own)) if own else passage)
    return found, masked


def _ends_mid_word(text: str) -> bool:
    return len(text) >= _MAX_UNSPLIT_WORD and len(text[-_MAX_UNSPLIT_WORD:].split()) == 1


def _secrets_to_mask(secrets: list[SecretSpan]) -> list[SecretSpan]:
    return [secret for secret in secrets if secret.kind in _MASKED_KINDS]


def _format_counts(counts: Counter[str]) -> str:
    named = [
        format_count(1, name) if counts[kind] == 1 else f"{counts[kind]:,} {_PLURALS[kind]}"
        for kind, name in _NAMES.items()
        if counts[kind]
    ]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))
