"""A plan as conditions, and each trial of a condition as a prompt."""
