"""The pages on which comments are coded into themes. They hold private words, so they are for editors."""
