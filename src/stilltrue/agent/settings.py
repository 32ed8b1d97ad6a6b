"""The settings of tasks."""

from stilltrue.settings import COUNT_FORMAT, SECONDS_FORMAT, Setting

AGENT_SETTINGS = {
    "agent.max_calls": Setting("40", "The most model calls for one task, with all its parts.", form=COUNT_FORMAT),
    "agent.max_seconds": Setting(
        "auto", "The most time for one task: 900, or 3600 for a local model.", form=SECONDS_FORMAT
    ),
    "agent.shell_seconds": Setting("60", "The most time for one command.", form=COUNT_FORMAT),
    "agent.sandbox": Setting("bubblewrap", "With `none`, commands run with all your rights.", ("bubblewrap", "none")),
    "agent.readable": Setting("", "Further folders that commands may read, such as a toolchain's, written as in PATH."),
    "agent.hosts": Setting("", "The hosts that a task may fetch from unasked. Separate several with commas."),
    "agent.calendar": Setting("calendar.ics", "The file that events are added to: in the workspace, or a whole path."),
}
