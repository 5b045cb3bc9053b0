"""Reading from the map server, over a network that comes and goes.

Geofabrik's .md5 files are not needed: a file's size and date show that two halves belong together,
and each compressed block has its own checksum.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import TYPE_CHECKING, NamedTuple

from edge import __version__
from edge.core.errors import EdgeError

if TYPE_CHECKING:
    from requests import Response

CHUNK_BYTES = 1 << 16
_TIMEOUTS_S = 5, 30  # to connect, and between bytes
_LARGEST_PAGE_BYTES = 20_000_000
_BUSY_SERVER_WAIT_S = 600


class NotNow(EdgeError):
    """A failure that may pass by itself."""

    def __init__(self, cause: str, wait_s: float = 20) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class RemoteFile(NamedTuple):
    """One version of a file."""

    url: str  # after redirects: Geofabrik leads from "latest" to a dated file, which stays for days
    size_bytes: int
    modified: str | None


def read_page(url: str) -> bytes:
    content = bytearray()
    with _request("GET", url, {}) as response:
        for chunk in response.iter_content(CHUNK_BYTES):
            content += chunk
            if len(content) > _LARGEST_PAGE_BYTES:
                raise EdgeError(f"{url} is too large to be a list of regions")
    return bytes(content)


def look_up(url: str) -> RemoteFile:
    with _request("HEAD", url, {"Accept-Encoding": "identity"}) as response:
        return _file_of(response)


def is_still_there(file: RemoteFile) -> bool:
    try:
        return look_up(file.url) == file
    except NotNow:
        raise
    except EdgeError:
        return False


def chunks(file: RemoteFile, start_bytes: int) -> Iterator[tuple[int, bytes]]:
    """Each with its offset. They start at 0 if the server cannot start in the middle."""
    headers = {"Accept-Encoding": "identity", "Range": f"bytes={start_bytes}-"}
    with _request("GET", file.url, headers) as response:
        if _file_of(response) != file:
            raise NotNow("the file has just changed on the map server")
        offset = start_bytes if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        for chunk in response.iter_content(CHUNK_BYTES):
            yield offset, chunk
            offset += len(chunk)
    if offset != file.size_bytes:
        raise NotNow("the download broke off")


def _file_of(response: "Response") -> RemoteFile:
    headers = response.headers
    size = headers.get("Content-Range", "").partition("/")[2] or headers.get("Content-Length", "")
    if not (size.isdecimal() and int(size)):
        raise EdgeError(f"the map server gives no size for {response.url}")
    return RemoteFile(response.url, int(size), headers.get("Last-Modified"))


@contextmanager
def _request(method: str, url: str, headers: dict[str, str]) -> Iterator["Response"]:
    import requests  # the dashboard seldom needs it, and it takes memory

    headers = {"User-Agent": f"edge/{__version__}", **headers}
    try:
        with requests.request(
            method, url, headers=headers, timeout=_TIMEOUTS_S, stream=True
        ) as response:
            status = response.status_code
            if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS:
                raise NotNow(f"the map server is busy (error {status})", _BUSY_SERVER_WAIT_S)
            if not response.ok:
                raise EdgeError(f"the map server does not give {url} (error {status})")
            yield response
    except requests.RequestException:
        # That includes a certificate that seems too new, until the network has set the clock.
        raise NotNow("the map server cannot be reached") from None
