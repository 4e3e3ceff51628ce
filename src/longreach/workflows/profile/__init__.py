"""A profile: the reach, the cause of failures beyond it, and a remedy."""
