"""The results of promptfoo."""
