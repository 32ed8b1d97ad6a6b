"""Keep providers' API keys in the system keychain. Like environment variables, they are shared by all homes."""

import os
import re
from collections.abc import Callable

from stilltrue import keychain
from stilltrue.errors import KeychainError, StilltrueError, UsageError
from stilltrue.models.providers.catalog import PROVIDER_SPECS
from stilltrue.results.upkeep import ProviderKeyStatus
from stilltrue.sources.web_search import BRAVE_KEY_VARIABLE

KEY_ENV_VARIABLES = {name: spec.key_variable for name, spec in PROVIDER_SPECS.items() if spec.key_variable}
KEY_ENV_VARIABLES["brave"] = BRAVE_KEY_VARIABLE


class ProviderKeys:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change

    def list(self) -> list[ProviderKeyStatus]:
        """Return where each provider's key comes from, and never the key itself."""
        return [_key_status(provider) for provider in KEY_ENV_VARIABLES]

    def set(self, provider: str, key: str) -> ProviderKeyStatus:
        variable = key_env_variable(provider)
        if not re.fullmatch(r"[!-~]+", key := key.strip()):
            raise UsageError("That is empty, or has a space or a character that no key has. Give the key alone.")
        try:
            keychain.put(variable, key)
        except KeychainError as error:
            raise StilltrueError(
                f"The system's keychain cannot be used ({error.cause}). Unlock it, or keep the key in {variable}."
            ) from error
        self._on_change()
        return _key_status(provider)

    def remove(self, provider: str) -> ProviderKeyStatus:
        try:
            keychain.delete(key_env_variable(provider))
        except KeychainError as error:
            raise StilltrueError(f"The system's keychain cannot be used ({error.cause}). Unlock it.") from error
        self._on_change()
        return _key_status(provider)


def key_env_variable(provider: str) -> str:
    if provider not in KEY_ENV_VARIABLES:
        choices = ", ".join(KEY_ENV_VARIABLES)
        raise UsageError(f"{provider[:40]!r} is not a provider with a key. Choose one of {choices}.")
    return KEY_ENV_VARIABLES[provider]


def _key_status(provider: str) -> ProviderKeyStatus:
    variable = KEY_ENV_VARIABLES[provider]
    in_environment = bool(os.environ.get(variable, "").strip())
    return ProviderKeyStatus(provider, variable, in_environment, bool(keychain.get_if_available(variable)))
