"""A user's own Python functions: naming them, noticing their changes, and calling them safely."""
