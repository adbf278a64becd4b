"""Coding experts' words into themes: points, suggestions, counts, agreement and the panel's digest."""
