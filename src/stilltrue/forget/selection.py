"""The rows that one erasure deletes."""

from collections import defaultdict
from dataclasses import dataclass, field

from stilltrue.forget.eraser import Eraser
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.tombstones import Fingerprint
from stilltrue.text.phrases import PhraseMatcher


@dataclass
class ErasureSelection:
    """Row numbers by table, and how the erasure came about."""

    erasers: list[Eraser] = field(default_factory=list)
    phrase: PhraseMatcher | None = None
    blocks_phrase: bool = False
    """Whether the phrase stays out of later imports."""
    is_echo: bool = False
    """Whether this repeats another device's erasure. Rows may still be on their way from there, so a chat, a document
    or a feed is not deleted for being empty."""
    is_reapplied: bool = False
    """Whether the rows were chosen by the tombstones of an earlier erasure."""
    chats: set[int] = field(default_factory=set)
    documents: set[int] = field(default_factory=set)
    chunks: set[int] = field(default_factory=set)
    observations: set[int] = field(default_factory=set)
    messages: set[int] = field(default_factory=set)
    requests: set[int] = field(default_factory=set)
    queries: set[int] = field(default_factory=set)
    aliases: set[int] = field(default_factory=set)
    titles: set[int] = field(default_factory=set)
    """The chats that lose their title."""
    watches: set[int] = field(default_factory=set)
    feature_rows: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By the kind of their ids."""
    addresses: set[str] = field(default_factory=set)
    """The files, folders and URLs that are erased as a whole."""
    named_values: set[str] = field(default_factory=set)
    """The values of the facts that the user named by id."""
    erased_rule_count: int = 0
    cut_sentences: dict[int, str] = field(default_factory=dict)
    """The erased sentences of each chunk whose other sentences stay."""
    new_chunk_count: int = 0
    """About how many chunks were made to hold the sentences that stay."""
    extra_tombstones: list[Fingerprint] = field(default_factory=list)
    """Exemptions for matching text that the user kept, and the fingerprints of an erased period."""
    shared_chunks: list[ErasedChunk] = field(default_factory=list)
    """Chunks that stay because another file has them too, each with the locations that it was erased from."""
