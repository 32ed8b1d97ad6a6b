"""The messages about trips that are worded differently for the terminal, the web app and an assistant."""

from stilltrue.messages import Message, Wording, command_wording

WORDINGS = {
    "unknown_destination": command_wording(
        "{name!r} has not been added.",
        "`stilltrue trip add` with its name first. {others}",
        app="Add it under Trips first, with “New trip”. {others}",
    ),
    "entry_rule_not_fetched": Wording(
        "{problem}", "`stilltrue trip refresh` fetches it.", app="Refresh the trip to fetch it."
    ),
    "entry_rule_not_watched": Wording(
        "{problem}",
        "`stilltrue trip watch` adds an official page.",
        app="Watch an official page under the trip's Advice.",
    ),
    "watch_official_page": Wording(
        "Watch an official page", "with `stilltrue trip watch {trip} URL`.", app="under the trip's Advice."
    ),
    "unknown_passport": Wording(
        "",
        'First say which passport you hold: `stilltrue remember "I have an Irish passport."`',
        app="First say which passport you hold in the chat, as in “I have an Irish passport.”",
    ),
    "unknown_trip": Wording("There is no trip {name!r}.", "`stilltrue trip list` shows them.", app="Trips lists them."),
    "last_leg": Wording(
        "{name} has no other leg.", "`stilltrue forget {trip}` erases it.", app="To erase it, forget the whole trip."
    ),
    "refining_needs_model": Wording(
        "Refining in words needs a model:",
        "see `stilltrue models`. Or name what to see or skip.",
        app="choose one under Settings, Models. Or name what to see or skip.",
    ),
}


def trip_message(code: str, /, **parts: str | int) -> Message:
    return WORDINGS[code].fill(code, parts)
