"""Reading and writing a store, in a work tree or a Git tree."""
