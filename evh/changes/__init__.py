"""What changed between two commits, and the history of a goal."""
