"""Counting tokens, and finding the places where text may be cut."""
