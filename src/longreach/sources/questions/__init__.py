"""Question sets: reading them, and finding their quotations in documents."""
