"""Find, test and keep a mailbox's password. The database has only the name of its entry in the keychain."""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress

from stilltrue import keychain
from stilltrue.errors import KeychainError, StilltrueError, UnreadableInputError
from stilltrue.net import NetworkClient, is_mailbox_url
from stilltrue.sources.mail.imap_address import MailboxAddress, parse_address
from stilltrue.store.watches import WatchRow

PASSWORD_VARIABLE = "STILLTRUE_IMAP_PASSWORD"
Password = str | Callable[[str], str] | None
"""The password, or a function that asks for it. That is given the account, and is called only if it is needed."""


def set_up_login(
    network: NetworkClient, address: MailboxAddress, given: Password, stored: list[WatchRow], entry: str | None
) -> str | None:
    """Log in, and keep the password under `entry` or a new name. Return the name, or `None` with no keychain."""
    mailboxes = [watch for watch in stored if is_mailbox_url(watch.location)]
    same_account = [watch for watch in mailboxes if parse_address(watch.location).account == address.account]
    has_keychain = bool(entry) or keychain.is_available()
    if not has_keychain:
        _require_variable(given, [watch for watch in mailboxes if watch not in same_account])
    try:
        password = _working_password(network, address, given, same_account)
    except UnreadableInputError as error:
        raise StilltrueError(f"{address.url}: {error} Nothing was changed.") from None
    if not has_keychain:
        return None
    entry = entry or f"imap-{secrets.token_hex(8)}"
    # The account's other folders would go on failing with its old password.
    for name in {entry, *filter(None, (watch.keychain_entry for watch in same_account))}:
        keychain.put(name, password)
    return entry


def read_password(watch: WatchRow) -> str:
    """A watch with a keychain entry never uses the variable, which may hold another account's password."""
    if not watch.keychain_entry:
        if password := os.environ.get(PASSWORD_VARIABLE):
            return password
        raise UnreadableInputError(f"Its password is not in a keychain. Set {PASSWORD_VARIABLE} where the watch runs.")
    try:
        password = keychain.get(watch.keychain_entry, may_ask=False)
    except KeychainError as error:
        raise UnreadableInputError(f"The keychain has its password, but {error.cause}. Unlock the keychain.") from None
    if not password:
        raise UnreadableInputError("Its password has gone from the keychain. Run `stilltrue watch` with this address.")
    return password


def _require_variable(given: Password, other_accounts: list[WatchRow]) -> None:
    in_variable = os.environ.get(PASSWORD_VARIABLE)
    if not in_variable or (isinstance(given, str) and given != in_variable):
        raise StilltrueError(
            "There is no unlocked keychain to keep the password in. Unlock or install one, such as gnome-keyring. "
            f"Or set {PASSWORD_VARIABLE}, now and whenever the watch runs."
        )
    if other := next((watch for watch in other_accounts if not watch.keychain_entry), None):
        raise StilltrueError(
            f"{PASSWORD_VARIABLE} is already used for {other.location}, and one server must not get another's "
            "password. A second account needs a keychain, such as gnome-keyring."
        )


def _working_password(network: NetworkClient, address: MailboxAddress, given: Password, known: list[WatchRow]) -> str:
    from stilltrue.sources.mail import imap

    def tested(password: str) -> str:
        with imap.open_folder(network, address, password):
            return password

    if password := (given if isinstance(given, str) else os.environ.get(PASSWORD_VARIABLE)):
        return tested(password)
    if kept := next(filter(None, (keychain.get(one.keychain_entry) for one in known if one.keychain_entry)), None):
        with suppress(imap.LoginRefusedError):
            return tested(kept)
    if not callable(given):
        raise UnreadableInputError(f"It needs a password that works. Give `password`, or set {PASSWORD_VARIABLE}.")
    return tested(given(address.account))
