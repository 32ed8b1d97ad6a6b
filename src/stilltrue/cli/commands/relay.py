"""`relay`: run a sync relay and manage its accounts."""

import signal
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from stilltrue.cli.app import CommandContext, CommandGroup
from stilltrue.cli.options import argument, flag, option
from stilltrue.errors import UsageError

if TYPE_CHECKING:
    from stilltrue.sync.relay.app import RelayAccounts
    from stilltrue.sync.remotes.protocol import Remote

RelayStoreOption = Annotated[
    str | None, option("DIR|s3://…", "Where to keep accounts and their data.", envvar="STILLTRUE_RELAY_STORE")
]
AccountArgument = Annotated[str, argument("NAME")]


def serve(
    ctx: CommandContext,
    store: RelayStoreOption = None,
    host: Annotated[str, option("ADDRESS", "Use 0.0.0.0 to listen on every network.")] = "127.0.0.1",
    port: Annotated[int, option("N", "0 picks a free one.", min=0, max=65535)] = 7848,
    certificate: Annotated[str | None, option("FILE", "For https: a PEM file, with its key.")] = None,
) -> None:
    """Serve a relay, through which many people can each sync their devices.

    The relay cannot read the data that it carries. Any number of relays can share one store.
    """
    from stilltrue.sync.relay.serve import run_relay

    def announce(url: str) -> None:
        message = f"The relay is at {url}\n`stilltrue relay add NAME` makes an account. Ctrl-C stops."
        ctx.print({"url": url}, lambda _: print(message))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        run_relay(_require_store(store), host, port, certificate, announce)


def add(
    ctx: CommandContext,
    name: AccountArgument,
    store: RelayStoreOption = None,
    renew: Annotated[bool, flag("--renew", "Replace the token of an account that exists.")] = False,
) -> None:
    """Make an account, and print its token. The token is not kept."""
    token = _accounts(store).add(name, renew=renew)
    ctx.print({"name": name, "token": token}, lambda _: print(token))


def list_(ctx: CommandContext, store: RelayStoreOption = None) -> None:
    """List the accounts."""
    ctx.print(_accounts(store).names(), lambda names: print("\n".join(names) or "There are no accounts."))


def remove(ctx: CommandContext, name: AccountArgument, store: RelayStoreOption = None) -> None:
    """Revoke an account's token. Its data stays in the store, under blobs/NAME."""
    _accounts(store).remove(name)
    ctx.print({"name": name}, lambda _: print(f"The token of {name} no longer works."))


def _accounts(store: str | None) -> "RelayAccounts":
    from stilltrue.sync.relay.app import RelayAccounts

    return RelayAccounts(_require_store(store))


def _require_store(store: str | None) -> "Remote":
    from stilltrue.sync.relay.app import open_store

    if not store:
        raise UsageError("Say where the relay keeps things: --store DIR, or --store s3://BUCKET.")
    return open_store(store)


GROUP = CommandGroup("relay", serve, [add, list_, remove])
