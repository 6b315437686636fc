"""Users' code: hashing it, and the worker processes that run it."""
