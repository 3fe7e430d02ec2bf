"""The state folder of `stoker up` and of embedded runs: its database, key, token, lock and address."""

import fcntl
import json
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

from stoker.errors import StokerError

_SECONDS_FOR_A_START = 60


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.token_file = self.path / "token"
        self.old_keys_file = self.path / "secret.key.old"
        self._key_file = self.path / "secret.key"
        self._next_key_file = self.path / "secret.key.next"
        self._database_file = self.path / "stoker.db"
        self._server_file = self.path / "server.json"

    @property
    def database_url(self) -> str:
        return f"sqlite:///{quote(str(self._database_file))}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder if need be and be its only server. The kernel frees the lock of a process that dies."""
        with self._lock_file("lock") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                where = f" at {url}" if (url := self.running_url()) else ", as a server or an --embedded command,"
                raise StokerError(
                    f"Stoker is already running{where} on the state folder {self.path}; "
                    "stop it, or set STOKER_STATE_DIR to another folder"
                ) from None
            try:
                yield
            finally:
                self._server_file.unlink(missing_ok=True)

    @contextmanager
    def shared(self) -> Iterator[str]:
        """Hold the folder beside other embedded runs. If a server has it, this only gives that one's URL."""
        with self._lock_file("lock") as lock:
            give_up_at = time.monotonic() + _SECONDS_FOR_A_START
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    url = ""
                    break
                except BlockingIOError:
                    if url := self.running_url():
                        break
                    if time.monotonic() > give_up_at:
                        raise StokerError(f"another Stoker process holds the state folder {self.path}") from None
                    time.sleep(0.1)
            yield url

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Those that share the folder take turns to make its key and its database."""
        with self._lock_file("setup.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _lock_file(self, name: str) -> TextIO:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A folder that holds someone's other files keeps its mode.
            if not any(self.path.iterdir()):
                self.path.chmod(0o700)
            return os.fdopen(os.open(self.path / name, os.O_CREAT | os.O_RDWR, 0o600))
        except OSError as error:
            raise StokerError(f"cannot use {self.path} as the state folder: {error.strerror}") from error

    def ensure_secret_key(self) -> str:
        """Call with the lock held."""
        if self._database_file.exists() and not self._read(self._key_file):
            raise StokerError(
                f"{self._database_file} was encrypted with a key that is not in {self._key_file}; "
                "restore that file, or set STOKER_SECRET_KEY"
            )
        return self._ensure_secret(self._key_file)

    @property
    def has_database(self) -> bool:
        return self._database_file.exists()

    def secret_key(self) -> str:
        return self._read(self._key_file)

    def ensure_next_key(self) -> str:
        """It is on disk before the database hears of it, so a rotation that is cut short loses nothing."""
        return self._ensure_secret(self._next_key_file)

    def switch_to_next_key(self) -> None:
        """The old key is kept, because the backups made so far need it."""
        old, new, retired = self.secret_key(), self._read(self._next_key_file), self._read(self.old_keys_file).split()
        if old not in (new, *retired):
            self._write(self.old_keys_file, "\n".join([*retired, old]))
        self._write(self._key_file, new)
        self._next_key_file.unlink()

    def ensure_token(self) -> str:
        """Call with the lock held."""
        return self._ensure_secret(self.token_file)

    def token(self) -> str:
        return self._read(self.token_file)

    def announce(self, url: str) -> None:
        """Tell clients where the holder of the lock listens."""
        self._write(self._server_file, json.dumps({"url": url, "pid": os.getpid()}))

    def running_url(self) -> str:
        """Empty if no server runs here; one that was killed leaves its address behind."""
        try:
            server = json.loads(self._server_file.read_text())
            os.kill(server["pid"], 0)
            return str(server["url"])
        except (OSError, ValueError, LookupError, TypeError):
            return ""

    def _ensure_secret(self, file: Path) -> str:
        if not (secret := self._read(file)):
            secret = secrets.token_hex(32)
            self._write(file, secret)
        return secret

    @staticmethod
    def _read(file: Path) -> str:
        try:
            return file.read_text().strip()
        except FileNotFoundError:
            return ""

    def _write(self, file: Path, line: str) -> None:
        """Whole or not at all, for the owner alone, and on disk before anything is encrypted with it."""
        descriptor, draft = tempfile.mkstemp(dir=self.path, prefix=f".{file.name}-")
        try:
            with os.fdopen(descriptor, "w") as stream:
                stream.write(line + "\n")
                stream.flush()
                os.fsync(descriptor)
            Path(draft).replace(file)
        except OSError as error:
            raise StokerError(f"cannot write {file}: {error.strerror}") from error
        finally:
            Path(draft).unlink(missing_ok=True)
        folder = os.open(self.path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
