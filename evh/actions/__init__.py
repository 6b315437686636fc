"""One file for each thing that writes to a project."""
