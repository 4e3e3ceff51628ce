"""The summary as plain text and as Markdown."""
