"""Figures for a journal, drawn as SVG from the table of results. `catalogue` lists those that suit a study."""
