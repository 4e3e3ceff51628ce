"""The gate that every text of the user's passes, so that no key, token or password is sent or stored."""
