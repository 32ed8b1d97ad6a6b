"""Delete the passwords of mailboxes that are no longer watched."""

from collections.abc import Iterable

from stilltrue import keychain
from stilltrue.errors import KeychainError
from stilltrue.store.watches import WatchRow


def delete_passwords(removed: Iterable[WatchRow], *, may_ask: bool) -> list[str]:
    """Return a note for each password that could not be deleted."""
    notes = []
    for entry in filter(None, (watch.keychain_entry for watch in removed)):
        try:
            keychain.delete(entry, may_ask=may_ask)
        except KeychainError as error:
            notes.append(
                f"The watch is removed, but its password is still in the keychain ({error.cause}). "
                f"Delete stilltrue's entry {entry} there."
            )
    return notes
