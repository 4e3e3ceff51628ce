"""Signing in to AWS, Google Cloud and Microsoft Entra, each through its maker's own library."""
