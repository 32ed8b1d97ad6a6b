"""`sync` and `relay`."""

import json
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stilltrue.cli.app import Json, Run, passphrase
from stilltrue.errors import SecretError, UsageError

if TYPE_CHECKING:
    from stilltrue.memory import Memory
    from stilltrue.sync.remotes import Remote
    from stilltrue.sync_results import Synced

Store = Annotated[
    str | None,
    typer.Option(metavar="DIR|s3://…", envvar="STILLTRUE_RELAY_STORE", help="Where the accounts and their blobs lie."),
]
Account = Annotated[str, typer.Argument(metavar="NAME")]
_STORE = "relay store"

relay = typer.Typer(rich_markup_mode=None)


def sync(
    context: typer.Context,
    remote: Annotated[
        str | None, typer.Option(metavar="DIR|s3://…|https://…", help="Where to sync. It is remembered.")
    ] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Check every batch, and put back lost ones.")] = False,
    new_passphrase: Annotated[bool, typer.Option("--new-passphrase", help="Change the sync passphrase.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Stop syncing this device. Nothing is deleted.")] = False,
    as_json: Json = False,
) -> None:
    """Exchange changes with your other devices, encrypted.

    Give each device the same remote and the same passphrase, once. `status` shows how sync stands.
    """
    from stilltrue.cli import syncs

    run = Run(context, as_json)
    with run.memory() as memory:
        if off + new_passphrase + (remote is not None or repair) > 1:
            raise UsageError("Give --off or --new-passphrase on its own.")
        if off:
            memory.syncing.stop()
            return run.print(
                None, lambda _: print("This device does not sync now. Nothing was deleted, here or there.")
            )
        if new_passphrase and memory.syncing.status():  # If it is not set up, syncing says so.
            memory.syncing.change_passphrase(
                passphrase("New sync passphrase", ("STILLTRUE_NEW_PASSPHRASE",), twice=True)
            )
            return run.print(memory.syncing.status(), lambda _: print("It is changed. Your devices go on as they are."))
        result = _synced(memory, remote, repair)
    run.print(result, syncs.outcome)
    for fault in result.faults:
        typer.secho(fault, err=True, fg="red")
    raise typer.Exit(1 if result.faults else 0)


def _synced(memory: "Memory", remote: str | None, repair: bool) -> "Synced":
    from stilltrue.cli.progress import progress_bar

    secrets: dict[str, Any] = {}
    while True:
        try:
            with progress_bar() as progress:
                return memory.sync(remote, repair=repair, progress=progress, **secrets)
        except SecretError as error:
            if not sys.stdin.isatty() or error.secret in secrets:
                raise
            prompt = "The relay's token" if error.secret == "token" else "Sync passphrase"
            prompt = "Choose a sync passphrase for this new remote" if error.is_new else prompt
            secrets[error.secret] = passphrase(prompt, (), twice=error.is_new)


@relay.callback(invoke_without_command=True)
def serve(
    context: typer.Context,
    store: Store = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 for every network.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 7848,
    certificate: Annotated[
        str | None, typer.Option(metavar="FILE", help="For https: a PEM file, with its key.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Serve a relay, through which many people can each sync their devices.

    It can read nothing that passes. Any number of relays can share one store.
    """
    context.meta[_STORE] = store
    if context.invoked_subcommand:
        return
    from stilltrue.sync.hosting import host_relay

    run = Run(context, as_json)

    def tell(url: str) -> None:
        human = f"The relay is at {url}\n`stilltrue relay add NAME` makes an account. Ctrl-C stops."
        print(json.dumps({"url": url}) if run.json else human, flush=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with run.failing(), suppress(KeyboardInterrupt):
        host_relay(_opened(context, store), host, port, certificate, tell)


@relay.command()
def add(
    context: typer.Context,
    name: Account,
    store: Store = None,
    renew: Annotated[bool, typer.Option("--renew", help="Replace the token of an account that exists.")] = False,
    as_json: Json = False,
) -> None:
    """Make an account, and print its token. The token is not kept."""
    from stilltrue.sync.relay import Accounts

    run = Run(context, as_json)
    with run.failing():
        token = Accounts(_opened(context, store)).add(name, renew=renew)
    run.print({"name": name, "token": token}, lambda _: print(token))


@relay.command("list")
def listing(context: typer.Context, store: Store = None, as_json: Json = False) -> None:
    """List the accounts."""
    from stilltrue.sync.relay import Accounts

    run = Run(context, as_json)
    with run.failing():
        run.print(Accounts(_opened(context, store)).names(), lambda names: print("\n".join(names) or "There are none."))


@relay.command()
def remove(context: typer.Context, name: Account, store: Store = None, as_json: Json = False) -> None:
    """End an account's token. Its blobs stay in the store, under blobs/NAME."""
    from stilltrue.sync.relay import Accounts

    run = Run(context, as_json)
    with run.failing():
        Accounts(_opened(context, store)).remove(name)
    run.print({"name": name}, lambda _: print(f"The token of {name} opens nothing now."))


def _opened(context: typer.Context, store: str | None) -> "Remote":
    from stilltrue.sync.relay import open_store

    if not (given := context.meta[_STORE] or store):
        raise UsageError("Say where the relay keeps things: --store DIR, or --store s3://BUCKET.")
    return open_store(given)
