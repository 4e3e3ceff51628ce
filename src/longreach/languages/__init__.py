"""The words of prompts and replies in each language. A language is one TOML file in this folder."""
