"""Git's ignore rules, for the files of a folder or an archive."""

from collections.abc import Iterable
from pathlib import Path, PurePath

from pathspec import GitIgnoreSpec

from longreach.sources.decoding import read_text
from longreach.sources.limits import FileError

#: Only a rule for everything in a folder matches this name.
_ANY_FILE = "\N{SNOWMAN}"


class _IgnoreRule:
    """One line of a `.gitignore`. Git tries it on a path itself, and pathspec on the path's folders too."""

    def __init__(self, line: str) -> None:
        self.ignores, self._line = not line.startswith("!"), line.removeprefix("!").rstrip()
        self.matches_within = GitIgnoreSpec.from_lines([line.removeprefix("!")]).match_file

    def matches(self, name: str) -> bool:
        """A folder's name ends in a slash."""
        folder, slash, last = name.removesuffix("/").rpartition("/")
        if "/" not in self._line.removeprefix("**/").removesuffix("/"):
            return self.matches_within(name.removeprefix(folder + slash))
        if self._line.endswith("/**"):
            return self.matches_within(folder + slash + last)
        return self.matches_within(name) and not (folder and self.matches_within(folder + slash))


class GitIgnores:
    """Add a folder's rules before asking about what is in it. Rules for all of the folder `spared` are dropped."""

    def __init__(self, spared: Path | None = None) -> None:
        self._spared = spared
        self._rules: dict[PurePath, list[_IgnoreRule]] = {}

    def enter(self, folder: Path) -> None:
        self.add(folder, [*_lines(_git_folder(folder) / "info" / "exclude"), *_lines(folder / ".gitignore")])

    def add(self, folder: PurePath, lines: Iterable[str]) -> None:
        rules = [_IgnoreRule(line) for line in lines if _is_pattern(line)]
        if self._spared and self._spared.is_relative_to(folder):
            any_file = (self._spared / _ANY_FILE).relative_to(folder).as_posix()
            rules = [rule for rule in rules if not rule.matches_within(any_file)]
        if rules:
            self._rules[folder] = rules[::-1]

    def ignores(self, path: PurePath, *, is_folder: bool = False) -> bool:
        """The last rule for the path itself decides, in the nearest file that has one."""
        for folder in path.parents if self._rules else ():
            if rules := self._rules.get(folder):
                name = path.relative_to(folder).as_posix() + ("/" if is_folder else "")
                if rule := next((rule for rule in rules if rule.matches_within(name) and rule.matches(name)), None):
                    return rule.ignores
        return False

    def ignores_file(self, path: PurePath, root: PurePath) -> bool:
        """Tell whether a file is ignored, or any of its folders below `root`."""
        folders = (folder for folder in path.parents if root in folder.parents)
        return self.ignores(path) or any(self.ignores(folder, is_folder=True) for folder in folders)


def folders_above(folder: Path) -> list[Path]:
    """Return the folders above this one that belong to its git repository, if it is in one."""
    lineage = [folder, *folder.parents]
    root = next((depth for depth, place in enumerate(lineage) if (place / ".git").exists()), 0)
    return lineage[1 : root + 1]


def _git_folder(folder: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that points to that folder."""
    own = folder / next(iter(_lines(folder / ".git")), ".git").removeprefix("gitdir: ")
    return own / next(iter(_lines(own / "commondir")), "")


def _lines(file: Path) -> list[str]:
    try:
        return read_text(file).split("\n") if file.is_file() else []
    except (FileError, OSError):
        return []


def _is_pattern(line: str) -> bool:
    """Git passes over a comment, and a malformed line such as a lone `!`."""
    try:
        return any(pattern.include is not None for pattern in GitIgnoreSpec.from_lines([line]).patterns)
    except ValueError:
        return False
