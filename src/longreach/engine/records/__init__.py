"""What a command notes in its run, and what those notes make it refuse."""
