"""Calling the systems under test."""
