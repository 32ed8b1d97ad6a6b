"""Questions about a period that is counted from an event, such as "the week before the move"."""
