"""Static pages. Each is one file that needs no server and no network."""
