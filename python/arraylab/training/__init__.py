"""Training on Lightning: one loop, and the tasks that it runs."""
