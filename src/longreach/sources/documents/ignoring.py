"""Git's ignore rules, for the files of a folder or an archive."""

from collections.abc import Iterable
from pathlib import Path, PurePath

from pathspec import GitIgnoreSpec

from longreach.sources.decoding import read_text
from longreach.sources.limits import FileError

#: Only a rule for everything in a folder matches this name.
_ANY_FILE = "\N{SNOWMAN}"


class GitIgnores:
    """Add a folder's rules before asking about what is in it. Rules for all of the folder `spared` are dropped."""

    def __init__(self, spared: Path | None = None) -> None:
        self._spared = spared
        self._specs: dict[PurePath, GitIgnoreSpec] = {}

    def enter(self, folder: Path) -> None:
        self.add(folder, [*_lines(folder / ".git" / "info" / "exclude"), *_lines(folder / ".gitignore")])

    def add(self, folder: PurePath, lines: Iterable[str]) -> None:
        patterns = list(filter(_is_pattern, lines))
        if self._spared and self._spared.is_relative_to(folder):
            any_file = (self._spared / _ANY_FILE).relative_to(folder).as_posix()
            patterns = [line for line in patterns if not GitIgnoreSpec.from_lines([line]).match_file(any_file)]
        if patterns:
            self._specs[folder] = GitIgnoreSpec.from_lines(patterns)

    def ignores(self, path: PurePath, *, is_folder: bool = False) -> bool:
        """The nearest file with a pattern for the path decides."""
        for folder in path.parents if self._specs else ():
            if spec := self._specs.get(folder):
                name = path.relative_to(folder).as_posix()
                if (ignored := spec.check_file(f"{name}/" if is_folder else name).include) is not None:
                    return ignored
        return False


def folders_above(folder: Path) -> list[Path]:
    """Return the folders above this one that belong to its git repository, if it is in one."""
    lineage = [folder, *folder.parents]
    root = next((depth for depth, place in enumerate(lineage) if (place / ".git").exists()), 0)
    return lineage[1 : root + 1]


def _lines(file: Path) -> list[str]:
    try:
        return read_text(file).split("\n") if file.is_file() else []
    except (FileError, OSError):
        return []


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, such as a lone `!`."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
