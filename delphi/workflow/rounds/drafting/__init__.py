"""The draft of a launched study's next round."""
