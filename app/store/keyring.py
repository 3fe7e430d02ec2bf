"""Encryption at rest, and the keyed hashes that name definitions and sign URLs.

The working keys are random and never change. The operator's secret key only wraps them, so changing it alters no
revision and no signal URL.
"""

import hmac
import json
import os
from contextlib import suppress
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from sqlalchemy import insert, select, update

from app.store.db.connection import Database
from app.store.db.errors import StoreError, UniqueViolation
from app.store.db.setup import parse_json
from app.store.schema.tables import keyring

_FORMAT = b"\x01"  # then a 12-byte nonce, then AES-256-GCM of the JSON
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Keyring:
    def __init__(self, keys: bytes) -> None:
        self._keys = keys
        self._cipher, self._hash_key, self._signing_key = AESGCM(keys[:32]), keys[32:64], keys[64:]

    @staticmethod
    def exists(database: Database) -> bool:
        return bool(database.reader.run(select(keyring.c.id)))

    @classmethod
    def unlock(cls, database: Database, secret_key: str) -> "Keyring":
        """The first process to ask makes the keys."""
        if not cls.exists(database):
            keys = os.urandom(96)
            with suppress(UniqueViolation):
                with database.transaction(durable=True) as session:
                    session.run(insert(keyring), {"id": 1, **_wrap(keys, secret_key)})
                return cls(keys)
        row = database.reader.run(select(keyring))[0]
        try:
            return cls(_decrypt(_wrapping_cipher(secret_key, row.salt), row.wrapped))
        except InvalidTag:
            raise StoreError("STOKER_SECRET_KEY is not the key that this database was encrypted with.") from None

    def change_secret_key(self, database: Database, secret_key: str) -> None:
        with database.transaction(durable=True) as session:
            session.run(update(keyring), _wrap(self._keys, secret_key))

    def encrypt(self, value: Any) -> bytes:
        return _encrypt(self._cipher, _encode(value).encode())

    def decrypt(self, encrypted: bytes | None) -> Any:
        return None if encrypted is None else parse_json(_decrypt(self._cipher, encrypted).decode())

    def digest(self, text: str) -> str:
        """Keyed, so that a stored hash does not let anyone test guesses at a password inside it."""
        return hmac.digest(self._hash_key, text.encode(errors="surrogatepass"), "sha256").hex()[:40]

    def sign(self, text: str) -> str:
        return hmac.digest(self._signing_key, text.encode(), "sha256").hex()


def _wrap(keys: bytes, secret_key: str) -> dict[str, bytes]:
    salt = os.urandom(16)
    return {"salt": salt, "wrapped": _encrypt(_wrapping_cipher(secret_key, salt), keys)}


def _wrapping_cipher(secret_key: str, salt: bytes) -> AESGCM:
    return AESGCM(Scrypt(salt, length=32, n=2**14, r=8, p=1).derive(secret_key.encode()))


def _encrypt(cipher: AESGCM, plain: bytes) -> bytes:
    nonce = os.urandom(12)
    return _FORMAT + nonce + cipher.encrypt(nonce, plain, None)


def _decrypt(cipher: AESGCM, encrypted: bytes) -> bytes:
    return cipher.decrypt(encrypted[1:13], encrypted[13:], None)
