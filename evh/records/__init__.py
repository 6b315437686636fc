"""The types that a store holds, and their ids. No I/O."""
