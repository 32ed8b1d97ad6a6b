"""The tables that track what has been sent to, and received from, other devices."""
