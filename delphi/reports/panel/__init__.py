"""The panel's own summary: a report in plain words, in the reader's language."""
