"""The pages with a study's results and its record."""
