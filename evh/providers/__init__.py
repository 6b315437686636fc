"""Calls to chat and embedding models, and what they cost. Heavy packages load on first use."""
