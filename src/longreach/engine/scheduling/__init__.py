"""The order in which trials are sent, within the budget, directly or in batches."""
