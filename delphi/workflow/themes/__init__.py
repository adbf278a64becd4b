"""Coding comments, written answers and nominal groups' ideas into themes."""
