"""Single items: their outputs, their scores, and what went wrong with them."""
