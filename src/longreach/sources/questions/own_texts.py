"""Names for the texts that the rows of a question set carry."""

import re
from collections import Counter

from longreach.sources.secrets.gate import Gate

_LONGEST_TITLE = 120


class OwnTexts:
    """Rows with the same text share one document."""

    def __init__(self) -> None:
        self.by_name: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._titles: Counter[str] = Counter()

    def add(self, text: str, title: str) -> str:
        """Return a text's name: its title, with a number where it has none or another text has the same."""
        if text not in self._names:
            title = " ".join(Gate().masked(title).split())[:_LONGEST_TITLE]
            title = name = re.sub(r":(?=\d+\Z)", " ", title)  # Such an ending would stand for a table's row.
            while not name or name in self.by_name:
                self._titles[title] += 1
                name = f"{title} ({self._titles[title] + 1})" if title else f"text {self._titles[title]}"
            self._names[text], self.by_name[name] = name, text
        return self._names[text]
