"""What a scorer or an arm is now, as the id and description that a record holds."""
