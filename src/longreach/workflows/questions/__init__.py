"""Writing and checking questions about documents."""
