"""`evh run --race`: running arms together, and dropping those that are shown not to be the best."""
