"""What the records say: each arm's scores, the decision between arms, and the warnings."""
