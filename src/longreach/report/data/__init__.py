"""Reads runs into the results that every summary and page shows."""
