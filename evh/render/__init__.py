"""Drawing views for people. Every form draws the same objects that `--json` prints."""
