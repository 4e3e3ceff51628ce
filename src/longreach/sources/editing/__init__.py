"""Changing cells of one row in a user's table, in place: every other cell, header and type stays as it was."""
