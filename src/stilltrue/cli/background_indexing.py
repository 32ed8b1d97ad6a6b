"""Leave the indexing of older text to a process that outlives the command."""

import os
import subprocess
from typing import TYPE_CHECKING

from stilltrue.own_command import own_command

if TYPE_CHECKING:
    from stilltrue.memory import Memory


def continue_in_background(memory: "Memory") -> None:
    """Start `reindex --missing`, unless another process is at it. If it needs a passphrase, it just ends."""
    from stilltrue.search.backlog import backlog_lock

    if not memory._embedding.has_backlog():
        return
    memory._backlog.stop()
    with backlog_lock(home := memory._database.home, waits=False) as is_free:
        if not is_free:
            return
    nowhere = subprocess.DEVNULL
    command = [*own_command(home), "reindex", "--missing", "--json"]
    process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)
    if hasattr(os, "setpriority"):
        os.setpriority(os.PRIO_PROCESS, process.pid, 19)
