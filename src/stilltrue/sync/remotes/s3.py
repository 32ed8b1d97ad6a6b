"""An S3-compatible store as a remote."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from stilltrue.errors import StilltrueError, UsageError, install_hint
from stilltrue.net import READ_TIMEOUT_SECONDS, TOTAL_TIMEOUT_SECONDS, strip_credentials
from stilltrue.sync.batches import MAX_BATCH_BYTES
from stilltrue.sync.remotes.protocol import RequestLogger

_VARIABLES = {
    "access_key_id": ("AWS_ACCESS_KEY_ID",),
    "secret_access_key": ("AWS_SECRET_ACCESS_KEY",),
    "token": ("AWS_SESSION_TOKEN",),
    "endpoint": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
}
_ADVICE = "Check the bucket's name, AWS_ENDPOINT_URL and AWS_REGION, and give --remote again."
_TRIES = 3


def resolve_s3_credentials(stored: Mapping[str, str]) -> dict[str, str]:
    """Return the S3 login. Keys are required, or the library would contact a cloud metadata service unasked."""
    values = {name: next(filter(None, map(os.environ.get, names)), "").strip() for name, names in _VARIABLES.items()}
    login = {name: value for name, value in values.items() if value}
    if "access_key_id" not in login:
        login = dict(stored)
    if not login.keys() >= {"access_key_id", "secret_access_key"}:
        raise StilltrueError(
            "S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL for a store that is not "
            "Amazon's. Set them, and retry."
        )
    if not all(re.fullmatch(r"[!-~]+", value) for value in login.values()):
        raise UsageError("One of the AWS_ variables has a space or another odd character in it. Correct that.")
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", login.get("endpoint", "https://s3")):
        raise UsageError("AWS_ENDPOINT_URL is an address such as https://s3.example.com, with no password in it.")
    return login


class S3Remote:
    def __init__(self, address: str, login: Mapping[str, str], log: RequestLogger) -> None:
        try:
            from obstore.store import S3Store
        except ImportError as error:
            raise StilltrueError(f"S3 needs a library. {install_hint('sync')}") from error
        bucket, _, prefix = address.removeprefix("s3://").partition("/")
        region = login.get("region", "us-east-1")
        endpoint = login.get("endpoint", f"https://s3.{region}.amazonaws.com")
        # The library also reads the environment, which may be set for other work. These options override it.
        config: Any = {"region": region, "aws_endpoint_url_s3": endpoint, "virtual_hosted_style_request": False}
        keys: Any = {name: login.get(name) for name in ("access_key_id", "secret_access_key", "token")}
        self._address, self._url, self._log = address, f"{strip_credentials(endpoint).rstrip('/')}/{bucket}", log
        self._is_conditional = True
        with self._translate_errors():
            self._store = S3Store(
                bucket,
                prefix=prefix or None,
                config=config,
                credential_provider=lambda: keys | {"expires_at": None},
                client_options={
                    "allow_http": endpoint.startswith("http:"),
                    "user_agent": "stilltrue",
                    "read_timeout": timedelta(seconds=READ_TIMEOUT_SECONDS),
                    "timeout": timedelta(seconds=TOTAL_TIMEOUT_SECONDS),
                },
                retry_config={"max_retries": _TRIES - 1},
            )

    def get(self, name: str) -> bytes | None:
        with self._request():
            try:
                reply = self._store.get(name)
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None
            return bytes(reply.bytes()) if reply.meta["size"] <= MAX_BATCH_BYTES else b""

    def put(self, name: str, data: bytes, *, replace: bool) -> bool:
        from obstore.exceptions import AlreadyExistsError, BaseError

        if not (replace or self._is_conditional) and self.get(name) is not None:
            return False
        is_guarded = self._is_conditional and not replace
        with self._request():
            try:
                self._store.put(name, data, mode="create" if is_guarded else "overwrite", use_multipart=False)
                return True
            except AlreadyExistsError:
                return False
            except BaseError as error:
                if not (is_guarded and "NotImplemented" in str(error)):
                    raise
        self._is_conditional = False
        return self.put(name, data, replace=False)

    def folders(self, under: str) -> list[str]:
        with self._request():
            return sorted(map(_basename, self._store.list_with_delimiter(under or None)["common_prefixes"]))

    def files(self, under: str, after: str = "") -> list[str]:
        with self._request():
            found = self._store.list(under, offset=f"{under}/{after}" if after else None).collect()
        return sorted(name for item in found if (name := _basename(item["path"])) > after)

    def close(self) -> None:
        pass

    @contextmanager
    def _request(self) -> Iterator[None]:
        self._log(self._url)
        with self._translate_errors():
            yield

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            # Quote only the code, since the rest of a response may echo the request.
            code = re.search(r"<Code>(\w+)</Code>|status code: (\d{3})(?!.*<Code>)", str(error), re.DOTALL)
            if not code:
                problem = f"could not be reached at {self._url}. Check your connection and AWS_ENDPOINT_URL."
            elif re.search(r"Access|Signature|Token|40[13]", code[0]):
                problem = f"refused the keys ({code[1] or code[2]}). Set the AWS_ variables, and give --remote again."
            elif re.search(r"SlowDown|Internal|Unavailable|: 5", code[0]):
                problem = f"answered {code[1] or code[2]}. That is likely to pass, so try again later."
            else:
                problem = f"answered {code[1] or code[2]}. {_ADVICE}"
            raise StilltrueError(f"{self._address} {problem}") from None


def _basename(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]
