"""The password: the form that asks for it, the cookie that remembers it, and a limit on guesses."""

import hashlib
import hmac
import threading
from collections import deque
from datetime import timedelta
from pathlib import Path
from time import monotonic

from flask import Flask, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.config.web import MIN_PASSWORD_CHARACTERS
from edge.errors import EdgeError
from edge.password_file import read_password

WRONG_GUESSES_A_MINUTE = 10
_COOKIE = "edge_pass"
_REMEMBERED_FOR = timedelta(days=90)


def require_password(app: Flask, password_file: Path) -> None:
    password = read_password(password_file)
    if len(password) < MIN_PASSWORD_CHARACTERS:
        raise EdgeError(
            f"{password_file}: the password needs {MIN_PASSWORD_CHARACTERS} characters or more"
        )
    token = _token(password, password_file)
    wrong_guesses_s: deque[float] = deque(maxlen=WRONG_GUESSES_A_MINUTE)
    one_guess_at_a_time = threading.Lock()

    @app.before_request
    def ask_for_password() -> ResponseReturnValue | None:
        is_signed_in = hmac.compare_digest(
            request.cookies.get(_COOKIE, "").encode(), token.encode()
        )
        if is_signed_in or request.endpoint in ("static", "sign_in"):
            return None
        return render_template("sign_in.html"), 401

    @app.post("/sign-in")
    def sign_in() -> ResponseReturnValue:
        with one_guess_at_a_time:
            now_s = monotonic()
            if len(wrong_guesses_s) == WRONG_GUESSES_A_MINUTE and now_s - wrong_guesses_s[0] < 60:
                problem = "Too many wrong passwords. Try again in a minute."
                return render_template("sign_in.html", problem=problem), 429
            if not hmac.compare_digest(request.form["password"].encode(), password):
                wrong_guesses_s.append(now_s)
                return render_template("sign_in.html", problem="That is not the password."), 401
        response = redirect(url_for("trips.index"), 303)
        response.set_cookie(_COOKIE, token, _REMEMBERED_FOR, httponly=True, samesite="Lax")
        return response

    @app.post("/sign-out")
    def sign_out() -> ResponseReturnValue:
        response = redirect(url_for("trips.index"), 303)
        response.delete_cookie(_COOKIE)
        return response


def _token(password: bytes, password_file: Path) -> str:
    """The same after a reboot, which comes with every drive, but not after a new password.

    Flask's sessions are no use here: they expire by the box's clock, which may be months out.
    The file's time is mixed in, so that a cookie cannot be made from a guessed password alone.
    """
    written_ns = password_file.stat().st_mtime_ns
    return hashlib.sha256(b"%d %s" % (written_ns, password)).hexdigest()
