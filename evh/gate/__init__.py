"""The check that a change made nothing worse."""
