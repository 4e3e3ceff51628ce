"""The life of one call to a model: admit, send, retry, check and record."""
