"""The team's work on the items after a round: decisions, comments and each item's history."""
