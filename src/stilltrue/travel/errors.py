"""Errors of the trip planner. The command line imports this module at start-up, so it imports little."""

from stilltrue.errors import StilltrueError


class TripExistsError(StilltrueError):
    """A new plan would replace days of the trip with the id `trip`. `conflict` is the message without its fix."""

    code = "trip_exists"

    def __init__(self, conflict: str, trip: str) -> None:
        fix = "Give a new trip another name, or choose “replace” to plan those days again."
        super().__init__(f"{conflict} {fix}", conflict=conflict, trip=trip)
        self.conflict, self.trip = conflict, trip
