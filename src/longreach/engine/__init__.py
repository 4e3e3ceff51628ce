"""Trials: building, scheduling, batching, rehearsing and rescoring them."""
