"""The `.gitignore` files in and below a folder. Those above it do not count, since users keep documents out of git."""

from pathlib import Path

from pathspec import GitIgnoreSpec

from longreach.sources.decoding import read_text
from longreach.sources.limits import FileError


class GitIgnores:
    """Give each folder to `enter` before asking about what is in it."""

    def __init__(self) -> None:
        self._specs: dict[Path, GitIgnoreSpec] = {}

    def enter(self, folder: Path) -> None:
        try:
            lines = read_text(folder / ".gitignore").split("\n")
        except FileError:
            return
        self._specs[folder] = GitIgnoreSpec.from_lines(filter(_is_pattern, lines))

    def ignores(self, path: Path) -> bool:
        """The nearest file with a pattern for the path decides."""
        for folder in path.parents if self._specs else ():
            if spec := self._specs.get(folder):
                name = path.relative_to(folder).as_posix() + "/" * path.is_dir()
                if (ignored := spec.check_file(name).include) is not None:
                    return ignored
        return False


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, such as a lone `!`."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
