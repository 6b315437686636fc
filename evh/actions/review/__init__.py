"""`evh review`: a session in the app, and sheets that go out and come back."""
