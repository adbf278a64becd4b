"""Figures for a journal, drawn as SVG from the table of results. `catalogue` lists a study's."""
