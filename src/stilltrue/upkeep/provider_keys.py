"""Providers' API keys in the system's keychain. Like a variable, each belongs to the user and not to one home."""

import os
import re
from collections.abc import Callable

from stilltrue import keychain
from stilltrue.errors import KeychainError, StilltrueError, UsageError
from stilltrue.models.providers.catalog import SERVICES
from stilltrue.results.upkeep import ProviderKey
from stilltrue.sources.web_search import BRAVE_KEY

VARIABLES = {name: one.key_variable for name, one in SERVICES.items() if one.key_variable} | {"brave": BRAVE_KEY}


class ProviderKeys:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change

    def list(self) -> list[ProviderKey]:
        """Where each provider's key comes from. The keys themselves are never given."""
        return [_described(provider) for provider in VARIABLES]

    def set(self, provider: str, key: str) -> ProviderKey:
        variable = variable_of(provider)
        if not re.fullmatch(r"[!-~]+", key := key.strip()):
            raise UsageError("That is empty, or has a space or a character that no key has. Give the key alone.")
        try:
            keychain.put(variable, key)
        except KeychainError as error:
            raise StilltrueError(
                f"The system's keychain cannot be used ({error.cause}). Unlock it, or keep the key in {variable}."
            ) from error
        self._on_change()
        return _described(provider)

    def remove(self, provider: str) -> ProviderKey:
        try:
            keychain.delete(variable_of(provider))
        except KeychainError as error:
            raise StilltrueError(f"The system's keychain cannot be used ({error.cause}). Unlock it.") from error
        self._on_change()
        return _described(provider)


def variable_of(provider: str) -> str:
    if provider not in VARIABLES:
        raise UsageError(f"{provider[:40]!r} is not a provider with a key. Choose one of {', '.join(VARIABLES)}.")
    return VARIABLES[provider]


def _described(provider: str) -> ProviderKey:
    variable = VARIABLES[provider]
    return ProviderKey(provider, variable, bool(os.environ.get(variable, "").strip()), bool(keychain.find(variable)))
