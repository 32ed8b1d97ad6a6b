"""`keys`: keep model providers' API keys in the system keychain."""

from typing import TYPE_CHECKING, Annotated

from stilltrue.cli.app import CommandContext, CommandGroup, read_secret
from stilltrue.cli.options import argument

if TYPE_CHECKING:
    from stilltrue.results.upkeep import ProviderKeyStatus

ProviderArgument = Annotated[str, argument("PROVIDER", "Such as openai. `stilltrue keys` lists them.")]


def list_(ctx: CommandContext) -> None:
    """Show where each provider's key comes from."""
    ctx.print(ctx.open_memory().provider_keys.list(), lambda keys: print(*map(_format_key_status, keys), sep="\n"))


def set_(ctx: CommandContext, provider: ProviderArgument) -> None:
    """Keep a provider's key in the system's keychain.

    The key is read from the provider's environment variable. If that is not set, you are asked for it.
    """
    from stilltrue.upkeep.provider_keys import key_env_variable

    memory = ctx.open_memory()
    key = read_secret(f"The key for {provider}", (key_env_variable(provider),))
    ctx.print(memory.provider_keys.set(provider, key), lambda stored: print(_format_key_status(stored)))


def remove(ctx: CommandContext, provider: ProviderArgument) -> None:
    """Remove a provider's key from the keychain."""
    ctx.print(ctx.open_memory().provider_keys.remove(provider), lambda status: print(_format_key_status(status)))


def _format_key_status(key: "ProviderKeyStatus") -> str:
    if key.in_keychain and key.in_environment:
        return f"{key.provider}: in the keychain, and in {key.variable}, which is used"
    if key.in_environment:
        return f"{key.provider}: in {key.variable}"
    return f"{key.provider}: {'in the keychain' if key.in_keychain else 'no key'}"


GROUP = CommandGroup("keys", list_, [list_, set_, remove], "Keep providers' API keys in the system's keychain.")
