"""Take hidden text out of an office file before it is parsed. anydoc reads hidden text like any other."""
