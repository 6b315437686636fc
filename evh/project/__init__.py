"""What people write: settings, goals, datasets and code. Nothing here runs that code."""
