"""The judge: rules that decide what they can be sure of, and a model for the rest."""
