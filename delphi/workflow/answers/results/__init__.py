"""Closed rounds' results, read back as reports, tables and summaries."""
