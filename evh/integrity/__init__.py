"""The check that a store is whole."""
