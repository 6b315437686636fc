"""The one scoring path, which run, import, re-score and preview share."""
