"""The SQLite file that holds a run: its trials, calls, problems and notes."""
