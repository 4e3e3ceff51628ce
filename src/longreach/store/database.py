"""The run's SQLite file: its format, its lock, and what its failures mean to a user."""

import sqlite3
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError, RunStopped
from longreach.store.migrations import FORMAT, migrate

FILE = "run.db"
_MOST_IDS = 8192


def is_run(folder: Path) -> bool:
    return (folder / FILE).is_file()


def require_run(folder: Path) -> None:
    if not is_run(folder):
        raise InputError(f"{folder} is not a run: it has no {FILE}. Give the folder that `longreach run` made.")


class Database:
    """A connection to a run's SQLite file that migrates old formats and turns SQLite's errors into ours."""

    def __init__(self, connection: sqlite3.Connection, folder: Path | None) -> None:
        self._connection = connection
        self.folder = folder
        #: A cache of the ids of recently written or found rows. A rollback empties it.
        self.ids: dict[Hashable, int] = {}
        self._explained = _Explained(folder)
        self._lock: Any = None
        self._is_draft = False

    @classmethod
    def draft(cls, folder: Path) -> "Database":
        """Open a run to work on it. Until `accept`, the disk stays as it is: no migration, and no new folder."""
        if not is_run(folder):
            database = cls(_connect(":memory:"), folder)
            database._migrate()
        else:
            database = cls._locked(folder)
            try:
                database.execute("BEGIN")
                database._migrate()
            except BaseException:
                database.close()
                raise
        database._is_draft = True
        return database

    def accept(self) -> None:
        """Put a draft on the disk, where every later change then goes at once."""
        if not self._is_draft:
            return
        assert self.folder
        if self._lock:
            self.execute("COMMIT")
        else:
            on_disk = self._locked(self.folder)
            draft, self._connection, self._lock = self._connection, on_disk._connection, on_disk._lock
            with self._explained, closing(draft):
                if self._format():
                    raise InputError(f"Another process has just made the run {self.folder}; give the command again.")
                draft.backup(self._connection)
        self._is_draft = False
        # A commit then survives the death of the process without waiting for the disk.
        self.execute("PRAGMA journal_mode = WAL")
        self.execute("PRAGMA synchronous = NORMAL")

    @classmethod
    def _locked(cls, folder: Path) -> "Database":
        from filelock import FileLock, Timeout

        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / "run.lock", thread_local=False)
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another process is working on the run {folder}; wait for it, or stop it.") from None
        except OSError as error:
            raise InputError(f"Cannot write a run at {folder}: {error.strerror}. Choose another --out.") from None
        try:
            with _Explained(folder):
                database = cls(_connect(folder / FILE), folder)
        except BaseException:
            lock.release()
            raise
        database._lock = lock
        return database

    @classmethod
    def read(cls, folder: Path) -> "Database":
        """Open a run without changing it, even while another process writes to it."""
        require_run(folder)
        with _Explained(folder):
            uri = f"{(folder / FILE).resolve().as_uri()}?mode=ro"
            database = cls(_connect(uri, uri=True), folder)
        return database if database._format() == FORMAT else database._copy()

    @classmethod
    def scratch(cls, folder: Path | None = None) -> "Database":
        """Open an in-memory run: a copy of the run in `folder` if there is one, else empty."""
        if folder and is_run(folder):
            return cls.read(folder)._copy()
        database = cls(_connect(":memory:"), folder)
        database._migrate()
        return database

    def execute(self, sql: str, *values: Any) -> int:
        """Run one statement, and return the id of the last inserted row."""
        with self._explained:
            return self._connection.execute(sql, values).lastrowid or 0

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction(), self._explained:
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *values: Any) -> Iterator[Any]:
        with self._explained:
            yield from self._connection.execute(sql, values)

    def row(self, sql: str, *values: Any) -> Any:
        with self._explained:
            return self._connection.execute(sql, values).fetchone()

    def transaction(self) -> AbstractContextManager[None]:
        """Open a transaction, or join the one that is already open."""
        return self._explained if self._connection.in_transaction else self._transaction()

    @contextmanager
    def savepoint(self, *, keep: bool = True) -> Iterator[None]:
        """Undo what is done within, even in a draft, if it fails or is not to be kept."""
        self.execute("SAVEPOINT step")
        done = False
        try:
            yield
            done = keep
        finally:
            if self._connection.in_transaction:  # A full disk has already ended it.
                if not done:
                    self.execute("ROLLBACK TO step")
                    self.ids.clear()
                self.execute("RELEASE step")

    def remember(self, key: Hashable, number: int) -> int:
        if len(self.ids) >= _MOST_IDS:
            self.ids.clear()
        self.ids[key] = number
        return number

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._explained, self._connection:
                self._connection.execute("BEGIN")
                yield
        except BaseException:
            self.ids.clear()
            raise

    def close(self) -> None:
        if self._lock and not self._connection.in_transaction:
            # Leave WAL mode, so that the run is one file that opens on a read-only disk. An open reader may prevent
            # that.
            with suppress(sqlite3.Error):
                self._connection.execute("PRAGMA busy_timeout = 0")
                self._connection.execute("PRAGMA journal_mode = DELETE")
        self._connection.close()
        if self._lock:
            self._lock.release()

    def _format(self) -> int:
        found: int = self.row("PRAGMA user_version")[0]
        if found > FORMAT:
            raise InputError(
                f"The run {self.folder} has format {found} and this longreach reads up to {FORMAT}; upgrade longreach."
            )
        return found

    def _migrate(self) -> None:
        for version in range(self._format(), FORMAT):
            try:
                with self.transaction():
                    migrate(self._connection, version)
            except (zlib.error, ValueError) as error:
                raise damaged(self.folder, error) from None

    def _copy(self) -> "Database":
        copy = Database(_connect(":memory:"), self.folder)
        with self._explained:
            self._connection.backup(copy._connection)
        self.close()
        copy._migrate()
        return copy


def _connect(file: Path | str, uri: bool = False) -> sqlite3.Connection:
    # A command opens its run in one thread and may work in another, but never in two at once.
    return sqlite3.connect(file, timeout=60, isolation_level=None, check_same_thread=False, uri=uri)


def damaged(folder: Path | None, cause: object) -> InputError:
    return InputError(f"The run {folder} is damaged ({cause}); restore {FILE} from a copy, or choose another --out.")


class _Explained:
    """A context manager that turns SQLite's errors into ours. A class, since `contextmanager` is too slow here."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, sqlite3.DatabaseError):
            return
        folder, code = self._folder, getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise RunStopped(f"Cannot write to {folder} ({error}). Free some space; what was stored is kept.") from None
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(folder, error) from None
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_BUSY):
            raise InputError(
                f"Cannot use the run {folder} ({error}); check its permissions, and that no other program has it open."
            ) from None
