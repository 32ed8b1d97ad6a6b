"""Public-key encryption, so that a hook can put text aside for a memory that it cannot open.

The private key is derived from the database key, so it is locked as the database is, and survives damage to that.
"""

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_KEY_BYTES = 32
_NONCE = bytes(12)  # Each message has a key of its own.


def public_key(database_key: str) -> bytes:
    return _private_key(database_key).public_key().public_bytes_raw()


def seal(recipient: bytes, plain: bytes) -> bytes:
    ephemeral = X25519PrivateKey.generate()
    sender, shared = ephemeral.public_key().public_bytes_raw(), ephemeral.exchange(_load(recipient))
    return sender + ChaCha20Poly1305(_derive(shared, sender + recipient)).encrypt(_NONCE, plain, None)


def unseal(database_key: str, sealed: bytes) -> bytes | None:
    """Return `None` if it is damaged, or was sealed for another memory."""
    sender, ciphertext = sealed[:_KEY_BYTES], sealed[_KEY_BYTES:]
    try:
        key = _derive(_private_key(database_key).exchange(_load(sender)), sender + public_key(database_key))
        return ChaCha20Poly1305(key).decrypt(_NONCE, ciphertext, None)
    except (InvalidTag, ValueError):
        return None


def _private_key(database_key: str) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(_derive(database_key.encode(), b"stilltrue inbox"))


def _load(public: bytes) -> X25519PublicKey:
    return X25519PublicKey.from_public_bytes(public)


def _derive(secret: bytes, purpose: bytes) -> bytes:
    return HKDF(SHA256(), _KEY_BYTES, None, purpose).derive(secret)
