"""Paths as users type them."""

import difflib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from longreach.core.errors import InputError


def find_path(text: str) -> Path | None:
    with suppress(OSError, RuntimeError, ValueError):  # Too long for a name, or an unknown user's home.
        if text.strip() and (path := Path(text).expanduser()).exists():
            return path
    return None


def existing_path(text: str, names: Iterable[str] = ()) -> Path:
    """The file or folder, or an error with the nearest among its neighbours and `names`."""
    if path := find_path(text):
        return path
    choices = list(names)
    with suppress(OSError, ValueError):
        if Path(text).is_symlink():
            raise InputError(
                f"{text!r} is a link to {str(Path(text).readlink())!r}, which is not there; mend the link."
            )
        choices += (str(path) for path in Path(text).parent.iterdir() if find_path(str(path)))
    nearest = difflib.get_close_matches(Path(text).name, {Path(choice).name for choice in choices}, n=1, cutoff=0.7)
    hint = f"; did you mean {next(c for c in choices if Path(c).name == nearest[0])!r}?" if nearest else "."
    raise InputError(f"There is no file or folder {text!r}{hint}")


def absolute(name: str) -> str:
    """Spell out a path, so that it holds in any working folder. What is not on the disk is a name, and stays so."""
    return str(path.resolve()) if (path := find_path(name)) else name


def is_absolute(value: object) -> bool:
    """Tell whether a value is a whole path, in the form of any system, since a run may come from another."""
    return isinstance(value, str) and (PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute())
