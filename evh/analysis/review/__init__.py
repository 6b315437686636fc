"""What people review: the outputs, the queues that they come in, and what was said of them."""
