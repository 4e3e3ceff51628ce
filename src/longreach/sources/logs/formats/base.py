"""What a format of log declares: its name, how it is recognised and read, and the setting of its agent."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from longreach.core.registry import Registry
from longreach.sources.logs.conversation import LoggedContext, Omitted


class LogFormat(ABC):
    #: As messages and reports show it. `@log_format(NAME)` sets it.
    name: ClassVar[str]
    #: Further names that `read` may give a conversation, where one reader serves several programs.
    dialects: ClassVar[tuple[str, ...]] = ()
    #: Of the formats that recognise a record, the one with the highest precedence reads the file.
    precedence: ClassVar[int] = 0

    @abstractmethod
    def recognises(self, value: Any) -> bool:
        """Tell whether a JSON value is a record of this format."""

    @abstractmethod
    def read(self, values: Iterable[Any], omitted: Omitted) -> Iterator[LoggedContext]:
        """Yield each context of a file, from its first recognised value on. What is left out counts in `omitted`."""

    def setting(self, tokens: int, window: int | None) -> str | None:
        """Say in a sentence how to make the agent compact at so many tokens. `window` is the model's, if known."""
        return None


log_formats: Registry[type[LogFormat]] = Registry("log format", "longreach.sources.logs.formats")
log_format = log_formats.naming


def by_precedence() -> list[LogFormat]:
    return sorted((kind() for kind in log_formats.all().values()), key=lambda found: -found.precedence)
