"""What the records say: the reading rule, decisions, rounds and checks. Runs no project code."""
