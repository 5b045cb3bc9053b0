"""Where a broker is and how to prove who we are, checked before anything is sent."""

import dataclasses
import logging
import ssl
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from edge.config.services import UploadSettings, ip_address_of
from edge.core.errors import EdgeError
from edge.core.files import read_password, require_private

log = logging.getLogger(__name__)

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: ssl.SSLContext | None
    username: str | None = field(repr=False)
    password: bytes | None = field(repr=False)

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def broker_from(settings: UploadSettings, url: str | None = None) -> Broker:
    """The broker at `url`, or else the one in the settings."""
    url = settings.broker if url is None else url
    if url is None:
        raise EdgeError("no broker is set: give --broker URL, or set upload.broker")
    scheme, host, port = _split_url(url)
    if settings.username and settings.broker and _split_url(settings.broker)[1] != host:
        log.warning("not using upload.username and its password: they are for another host")
        settings = dataclasses.replace(settings, username=None, password_file=None)
    address = ip_address_of(host)
    if scheme == "mqtt" and settings.password_file and not (address and address.is_loopback):
        raise EdgeError(f"mqtt:// would send the password to {host} in the clear: use mqtts://")
    if scheme == "mqtt" and (settings.ca_file or settings.certificate_file):
        raise EdgeError("a certificate is set, but mqtt:// is not encrypted: use mqtts://")
    tls = _tls_context(settings) if scheme == "mqtts" else None
    password = read_password(settings.password_file) if settings.password_file else None
    return Broker(host, port, tls, settings.username, password)


def _split_url(url: str) -> tuple[str, str, int]:
    # No message repeats the URL, which may hold a password by mistake.
    if "@" in url:
        raise EdgeError(
            "the broker's URL must not hold credentials: set upload.username and "
            "upload.password_file"
        )
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port
    except ValueError:
        raise EdgeError("the broker's URL has a bad host or port") from None
    if parts.scheme not in _DEFAULT_PORTS:
        raise EdgeError("the broker's URL must start with mqtts:// or mqtt://")
    if not host or port == 0 or " " in host or not host.isprintable():
        raise EdgeError("the broker's URL has a bad host or port")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise EdgeError("the broker's URL must end after the port: for topics, set topic_prefix")
    return parts.scheme, host, port or _DEFAULT_PORTS[parts.scheme]


def _tls_context(settings: UploadSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except ssl.SSLError:
        raise EdgeError(f"{settings.ca_file}: not a PEM certificate") from None
    except OSError as error:
        raise EdgeError(f"{settings.ca_file}: {error.strerror}") from None
    # From Python 3.13 the default wants extensions, such as a key usage, that certificates made by
    # Mosquitto's own recipe lack. The signature, the dates and the name are checked all the same.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if settings.certificate_file and settings.key_file:
        require_private(settings.key_file)
        try:
            # Without a password here, OpenSSL would prompt for one and hang the service.
            context.load_cert_chain(settings.certificate_file, settings.key_file, password="")
        except ssl.SSLError:
            raise EdgeError(
                f"{settings.certificate_file} and {settings.key_file} are not a PEM certificate "
                "and its unencrypted key"
            ) from None
        except OSError as error:
            raise EdgeError(
                f"{settings.certificate_file} or {settings.key_file}: {error.strerror}"
            ) from None
    return context
