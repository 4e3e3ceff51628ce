"""The search for a reach."""
