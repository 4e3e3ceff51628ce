"""Reviewing questions and verdicts in the browser."""
