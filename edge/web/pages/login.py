"""Signing in: the form that asks for a password, a limit on guesses, and who is signed in.

A signed-in browser holds a random token in a cookie. The box keeps a digest of each token, keyed
with the password that earned it, in a file beside the database. So a session outlasts the reboot
that comes with every drive, and ends with signing out or a new password. Flask's own sessions would
not do: they cannot be ended, and they expire by the box's clock, which may be months out.
"""

import hmac
import logging
import re
import secrets
import threading
from collections import deque
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from time import monotonic

from flask import Flask, current_app, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from edge.config import Config
from edge.config.services import MIN_PASSWORD_CHARACTERS
from edge.core.errors import EdgeError
from edge.core.files import Beside, file_version, read_password, written_whole
from edge.web import roles
from edge.web.pages.context import referring_page

WRONG_GUESSES_A_MINUTE = 10
MOST_SESSIONS = 100  # of one role, so that drivers cannot crowd the owner out
_COOKIE = "edge_pass"
_REMEMBERED_FOR = timedelta(days=90)
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")  # browsers read //host and /\host as another site

log = logging.getLogger(__name__)


class Sessions:
    """Those of one role."""

    def __init__(self, path: Path, password: bytes) -> None:
        self._path, self._password = path, password
        self._lock = threading.Lock()
        self._digests: list[str] = []
        with suppress(OSError, ValueError):  # everyone then signs in again
            self._digests = path.read_text().split()

    def is_password(self, guess: str) -> bool:
        return hmac.compare_digest(guess.encode(), self._password)

    def __contains__(self, token: str) -> bool:
        return self._digest(token) in self._digests

    def begin(self) -> str:
        token = secrets.token_hex(32)
        with self._lock:
            self._keep([*self._digests, self._digest(token)][-MOST_SESSIONS:])
        return token

    def end(self, token: str) -> None:
        with self._lock:
            if token in self:
                self._keep([digest for digest in self._digests if digest != self._digest(token)])

    def end_all(self) -> None:
        with self._lock:
            self._keep([])

    def _digest(self, token: str) -> str:
        return hmac.new(self._password, token.encode(), "sha256").hexdigest()

    def _keep(self, digests: list[str]) -> None:
        self._digests = digests
        try:
            with written_whole(self._path) as file:
                file.write("\n".join(digests).encode())
        except (EdgeError, OSError) as error:
            log.warning("sign-ins are kept only until the dashboard restarts: %s", error)
            with suppress(OSError):  # on a full disk, the old list would undo a sign-out
                self._path.unlink()


class Passwords:
    """The sessions of each role that has a password. It follows the passwords' files."""

    def __init__(self, config: Config, may_be_unclaimed: bool) -> None:
        self._config, self.may_be_unclaimed = config, may_be_unclaimed
        self._lock = threading.RLock()
        self._wrong_guesses_s: deque[float] = deque(maxlen=WRONG_GUESSES_A_MINUTE)
        self._versions = self._file_versions()
        self._sessions = _sessions_by_role(config, may_be_unclaimed)

    def sessions(self) -> dict[roles.Role, Sessions]:
        with self._lock:
            if (versions := self._file_versions()) != self._versions:
                self._sessions = _sessions_by_role(self._config, self.may_be_unclaimed)
                self._versions = versions
            return self._sessions

    def role_of(self, guess: str) -> roles.Role | None:
        with self._lock:
            now_s, wrong_s = monotonic(), self._wrong_guesses_s
            if len(wrong_s) == WRONG_GUESSES_A_MINUTE and now_s - wrong_s[0] < 60:
                raise TooManyGuesses("Too many wrong passwords. Try again in a minute.")
            for role, sessions in self.sessions().items():
                if sessions.is_password(guess):
                    return role
            wrong_s.append(now_s)
            return None

    def _file_versions(self) -> list[object]:
        web = self._config.web
        return [
            path and file_version(path) for path in (web.password_file, web.driver_password_file)
        ]


class TooManyGuesses(EdgeError):
    pass


def passwords() -> Passwords:
    found: Passwords = current_app.extensions["passwords"]
    return found


def sign_in_alone(response: Response) -> Response:
    """After the owner's password is set. It may be one that an old session was earned with."""
    sessions = passwords().sessions()[roles.OWNER]
    sessions.end_all()
    return _with_session(response, sessions)


def _with_session(response: Response, sessions: Sessions) -> Response:
    response.set_cookie(_COOKIE, sessions.begin(), _REMEMBERED_FOR, httponly=True, samesite="Lax")
    return response


def require_sign_in(app: Flask, config: Config, may_be_unclaimed: bool) -> None:
    known = app.extensions["passwords"] = Passwords(config, may_be_unclaimed)

    @app.before_request
    def check_role() -> ResponseReturnValue | None:
        sessions, token = known.sessions(), request.cookies.get(_COOKIE, "")
        signed_in = (role for role in sessions if token in sessions[role])
        needs_password = sessions or may_be_unclaimed
        g.role = next(signed_in, roles.STRANGER) if needs_password else roles.LOCAL_USER
        view = app.view_functions.get(request.endpoint or "")
        if request.endpoint == "static" or roles.is_open_to_strangers(view):
            return None
        if may_be_unclaimed and not sessions:
            return redirect(url_for("guide.claim"), 303)
        if request.endpoint == "sign_in":
            return None
        if g.role == roles.STRANGER:
            asked_for = request.url.removeprefix(request.host_url.removesuffix("/"))
            return _form(referring_page() if request.method == "POST" else asked_for), 401
        if view:
            roles.require_right_to(view)
        return None

    @app.route("/sign-in", methods=["GET", "POST"])
    def sign_in() -> ResponseReturnValue:
        wanted = request.values.get("next", "")
        wanted = wanted if _OWN_PAGE.fullmatch(wanted) else url_for("trips.index")
        response = redirect(wanted, 303)
        if request.method != "POST" or not known.sessions():
            return (_form(wanted), 401) if g.role == roles.STRANGER else response
        try:
            earned = known.role_of(request.form["password"])
        except TooManyGuesses as error:
            return _form(wanted, str(error)), 429
        if earned is None:
            return _form(wanted, "That is not the password."), 401
        return _with_session(response, known.sessions()[earned])

    @app.post("/sign-out")
    @roles.driver_may
    def sign_out() -> ResponseReturnValue:
        for each in known.sessions().values():
            each.end(request.cookies.get(_COOKIE, ""))
        response = redirect(url_for("trips.index"), 303)
        response.delete_cookie(_COOKIE)
        return response


def _form(wanted: str, problem: str | None = None) -> str:
    has_driver = roles.DRIVER in passwords().sessions()
    return render_template("sign_in.html", wanted=wanted, problem=problem, has_driver=has_driver)


def _sessions_by_role(config: Config, may_be_unclaimed: bool) -> dict[roles.Role, Sessions]:
    named = {roles.OWNER: config.web.password_file, roles.DRIVER: config.web.driver_password_file}
    files = {role: path for role, path in named.items() if path}
    if may_be_unclaimed:
        files = {role: path for role, path in files.items() if path.exists()}
        if roles.OWNER not in files:
            return {}
    try:
        passwords = {role: read_password(path) for role, path in files.items()}
    except OSError as error:
        raise EdgeError(f"{error.filename}: {error.strerror}") from None
    for role, password in passwords.items():
        if len(password) < MIN_PASSWORD_CHARACTERS:
            raise EdgeError(
                f"{files[role]}: the password needs {MIN_PASSWORD_CHARACTERS} characters or more"
            )
    if roles.DRIVER in passwords and roles.OWNER not in passwords:
        raise EdgeError("a driver's password needs the owner's too: set web.password_file")
    if len(set(passwords.values())) < len(passwords):
        raise EdgeError(f"{files[roles.DRIVER]}: the driver's password must not be the owner's")
    kept_in = {roles.OWNER: Beside.OWNER_SESSIONS, roles.DRIVER: Beside.DRIVER_SESSIONS}
    return {
        role: Sessions(kept_in[role].of(config.storage.database), password)
        for role, password in passwords.items()
    }
