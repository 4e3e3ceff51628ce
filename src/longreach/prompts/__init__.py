"""Building a prompt from a problem, a filler, a layout and a length."""
