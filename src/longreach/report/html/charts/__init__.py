"""Charts, drawn as SVG. Their colours are classes in the page's style sheet, so they follow dark mode."""
