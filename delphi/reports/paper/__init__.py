"""The publication pack: a manuscript, its supplement, their figures and their data."""
