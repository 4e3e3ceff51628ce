"""Fillers: the text around the evidence. Each built-in filler, or family of fillers, is one file."""
