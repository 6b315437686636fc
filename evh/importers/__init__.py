"""Readers of the logs of other evaluation tools. They store nothing."""
