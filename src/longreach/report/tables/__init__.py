"""Results as tables, before they are laid out."""
