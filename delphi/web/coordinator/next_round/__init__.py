"""The pages of a launched study's next round, around the builder's own."""
