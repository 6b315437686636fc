"""The files that have GitHub or GitLab check each proposed merge."""
