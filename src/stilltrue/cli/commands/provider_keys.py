"""`keys`."""

from typing import TYPE_CHECKING, Annotated

import typer

from stilltrue.cli.app import Group, Run, passphrase

if TYPE_CHECKING:
    from stilltrue.results.upkeep import ProviderKey

Provider = Annotated[str, typer.Argument(metavar="PROVIDER", help="Such as openai. `stilltrue keys` lists them.")]


def list_(run: Run) -> None:
    """Say where each provider's key comes from."""
    run.print(run.open().provider_keys.list(), lambda found: print(*map(_line, found), sep="\n"))


def set_(run: Run, provider: Provider) -> None:
    """Keep a provider's key in the system's keychain.

    It is taken from the provider's variable if that is set, and otherwise asked for.
    """
    from stilltrue.upkeep.provider_keys import variable_of

    memory = run.open()
    key = passphrase(f"The key for {provider}", (variable_of(provider),))
    run.print(memory.provider_keys.set(provider, key), lambda stored: print(_line(stored)))


def remove(run: Run, provider: Provider) -> None:
    """Take a provider's key out of the keychain."""
    run.print(run.open().provider_keys.remove(provider), lambda left: print(_line(left)))


def _line(key: "ProviderKey") -> str:
    places = ["in the keychain"] * key.in_keychain + [f"in {key.variable}"] * key.in_environment
    return f"{key.provider}: {', and '.join(places) or 'no key'}{', which is used' * (len(places) > 1)}"


GROUP = Group("keys", list_, [list_, set_, remove], "Keep providers' API keys in the system's keychain.")
