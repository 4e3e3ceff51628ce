"""Users' own code: a file that they name, or the entry points of a package that they installed.

Nothing here is reachable from a study file or a run folder, which hold names and never code.
"""

import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib.machinery import PathFinder
from pathlib import Path

from longreach.core.errors import InputError
from longreach.core.seeds import stable_hash
from longreach.core.warnings import warn

GROUP = "longreach.plugins"

_files: list[Path] = []
#: The working folder that a file changed to as it was loaded.
_chosen_folders: dict[Path, Path] = {}


def load_plugin(file: str | Path) -> None:
    """Run a Python file, once, so that what it registers can be named."""
    path = Path(file).expanduser().resolve()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"There is no Python file at {str(file)!r}; write --plugin FILE.py.")
    if path in _files:
        return
    # Its own name could hide a module of the same name.
    module = types.ModuleType(f"plugin_{stable_hash(str(path)):x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    started_in = Path.cwd()
    try:
        with _as_script(path):
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
            if Path.cwd() != started_in:
                _chosen_folders[path] = Path.cwd()
    except (Exception, SystemExit) as error:
        del sys.modules[module.__name__]
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(f"The plug-in {file}{where} failed: {_describe(error)}") from error
    _files.append(path)


@contextmanager
def _as_script(path: Path) -> Iterator[None]:
    """Give a file the arguments and the import path of `python FILE`, and undo a change of the working folder.

    Its own folder then stays last on the import path, where its neighbours hide none of longreach's libraries.
    """
    folder, arguments = str(path.parent), sys.argv
    if folder not in sys.path:
        sys.path.append(folder)
    # A file that is named like a library would otherwise import itself in the library's place.
    namesake = PathFinder.find_spec(path.stem)
    first = not namesake or namesake.origin == str(path)
    if first:
        sys.path.insert(0, folder)
    sys.argv = [str(path)]
    try:
        with chdir("."):
            yield
    finally:
        sys.argv = arguments
        if first and folder in sys.path:
            sys.path.remove(folder)


def plugin_module(file: str) -> types.ModuleType:
    """Return a file that was loaded, by the path as it was typed, from any working folder."""
    return sys.modules[f"plugin_{stable_hash(str(_loaded(file))):x}"]


def chosen_folder(file: str) -> Path | None:
    """Return the working folder that a file changed to as it was loaded, and that its functions therefore expect."""
    return _chosen_folders.get(_loaded(file))


def _loaded(file: str) -> Path:
    path, typed = Path(file).expanduser().resolve(), [part for part in Path(file).parts if part != ".."]
    found = [path] if path in _files else [known for known in _files if list(known.parts[-len(typed) :]) == typed]
    if not found:
        raise InputError(
            f"{file} is not loaded, since a study or a run never runs code by itself; add --plugin {file}."
        )
    return found[-1]


def plugin_files() -> tuple[Path, ...]:
    """The files loaded so far, which another process needs to know the same names."""
    return tuple(_files)


_entered = False


def load_entry_points() -> None:
    """Import installed plug-ins, once. One that is broken must not stop work that does not need it."""
    global _entered
    if _entered:
        return
    _entered = True
    from importlib.metadata import entry_points

    for point in entry_points(group=GROUP):
        try:
            point.load()
        except Exception as error:
            warn(f"The installed plug-in {point.name} failed: {_describe(error)}")


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
