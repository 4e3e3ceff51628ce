"""Source code: its languages, the definitions in a file, and a repository as a whole."""
