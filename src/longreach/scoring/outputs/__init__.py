"""Scores for outputs that are more than one short answer: lists, JSON, yes or no, "not found" and summaries."""
