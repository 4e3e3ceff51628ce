"""Cross-encoders, which score a passage by reading it together with the question."""
