"""The command by which another program starts stilltrue."""

import os
import sys
import sysconfig
from pathlib import Path


def own_command(home: Path) -> list[str]:
    """It has full paths, since what is started without a shell has neither its PATH nor its STILLTRUE_HOME."""
    script = Path(sysconfig.get_path("scripts")) / ("stilltrue" + ".exe" * (os.name == "nt"))
    # -P keeps a project's own modules from being imported in the place of ours.
    return [*([str(script)] if script.is_file() else [sys.executable, "-P", "-m", "stilltrue"]), "--home", str(home)]
