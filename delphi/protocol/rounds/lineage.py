"""Where an item's wording in a round comes from."""

from enum import StrEnum

LONGEST_NOTE = 2_000


class Origin(StrEnum):
    """The values are stored, so none may ever change."""

    ADDED = "added"
    REWORDED = "reworded"
    CORRECTED = "corrected"
    """It changed, but its meaning did not."""
    MERGED = "merged"
    SPLIT = "split"
    SUGGESTION = "suggestion"
    THEME = "theme"
    SELECTED = "selected"
    """The protocol's selection made it from earlier results."""
    REOPENED = "reopened"
    NOTED = "noted"
    """It is asked as before, with a note for the panel."""
    LEFT_OUT = "left-out"
    """It is no longer asked, and the panel is told why or what took its place."""
