"""The review app: a page, and a server on loopback. It needs the extra `review`."""
