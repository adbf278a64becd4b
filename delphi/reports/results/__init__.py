"""One table of all items across all rounds, which the Results tab, the figures and the API share."""
