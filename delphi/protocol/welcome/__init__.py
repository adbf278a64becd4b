"""What experts meet before the items: the study's look, screening, consent, privacy and the lesson."""
