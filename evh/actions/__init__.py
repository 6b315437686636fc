"""The use cases that write or run code. Each takes a project and its options, and gives a result.

An action holds its whole sequence, in one Transaction, so that no front end can forget a step.
"""
