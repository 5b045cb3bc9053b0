"""The GPS as the daemon sees it: timed fixes, from whichever source gives NMEA.

It listens to each source in turn, and stays with the first that talks. When a whole round has found
nothing, the likeliest cause is reported and the search starts again, with the source that last
worked. So a receiver may be plugged in, or gpsd started, at any time.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from edge.box.hardware.gps_sources import NmeaStream, SerialPort, Source, sources
from edge.box.hardware.host import DeviceFault, Host
from edge.box.hardware.serial_ports import PORT_FAILURES
from edge.box.hardware.timing import FixTimer
from edge.box.status import Part
from edge.config.devices import GpsSettings
from edge.core.nmea import GPS_ERA_S, NmeaDecoder
from edge.core.samples import Fix

RELEASE_UTC_S = 1_767_225_600.0  # 2026-01-01: a live receiver's earlier date has rolled over

_LOST_AFTER_S = 12.0
_NO_FIX_AFTER_S = 3.0
_RETRY_S = 2.0
_JITTER_S = 0.6  # satellite lists delay some sentences by this much


class _Arrival(NamedTuple):
    data: bytes
    since_s: float
    now_s: float


class Gps:
    """`poll` and `fetch` never raise and never wait."""

    def __init__(
        self,
        settings: GpsSettings,
        host: Host | None = None,
        earliest_utc_s: float = RELEASE_UTC_S,
        spared: Callable[[], list[str]] = list,
    ) -> None:
        """The search leaves alone the ports that `spared` names at the time."""
        self._settings, self._host, self._spared = settings, host or Host(), spared
        self._earliest_utc_s = earliest_utc_s
        self.fixes = 0
        self.utc_offset_s = math.nan  # Unix time minus the host's clock, once it is trusted
        self._source = sources(settings, self._host)[0]
        self._stream: NmeaStream | None = None
        self._last_good: Source | None = None
        self._failures: dict[Source, str] = {}  # of this round, with the cause of each
        self._heard_from: set[str] = set()  # the ports on which any bytes came, in this round
        self._decoder, self._timer = NmeaDecoder(), FixTimer()
        self._arrivals: list[_Arrival] = []
        self._decoded: list[Fix] = []
        self._fault = ""
        self._damaged_before = 0
        self._deadline_s = -math.inf if settings.enabled else math.inf  # to try the next source
        self._fix_s = self._since_s = -math.inf
        self._late_since_s = math.inf

    @property
    def has_fix(self) -> bool:
        return self._host.clock.now() - self._fix_s < _NO_FIX_AFTER_S

    @property
    def is_talking(self) -> bool:
        return self._decoder.sentences > 0

    @property
    def satellites(self) -> int | None:
        return self._decoder.satellites

    @property
    def damaged(self) -> int:
        return self._damaged_before + self._decoder.damaged

    @property
    def health(self) -> Part:
        if not self._settings.enabled:
            return Part("off", "turned off in the settings")
        if self._fault:
            return Part("failed", self._fault)
        if not self.is_talking:
            return Part("waiting", f"listening on {self._source.name}")
        name = str(self._source)
        if self._decoder.damaged > 5 + self._decoder.sentences / 10:
            return Part(
                "warning",
                f"{name}: many damaged lines; a serial console may be reading it too "
                "(run sudo edge setup), or a wire is loose",
            )
        if not self.has_fix:
            return Part("waiting", f"{name}: no fix; the antenna needs a view of the sky")
        return Part("ok", name)

    def poll(self, since_s: float = -math.inf) -> list[Fix]:
        """The new fixes. A backlog from before `since_s` is dropped: it is no longer true."""
        self.fetch(since_s)
        self._decode()
        fixes, self._decoded = self._decoded, []
        return fixes

    def fetch(self, since_s: float) -> None:
        """Note what has arrived, and when. This alone has to be done often, so the decoding waits
        for `poll`, or until the source's fate depends on it."""
        now_s, data, failure = self._host.clock.now(), b"", None
        try:
            for _ in range(16):  # bounded, whatever the line sends
                if not (self._stream and (more := self._stream.read())):
                    break
                data += more
        except PORT_FAILURES as error:
            failure = error
        if since_s > self._since_s:  # never earlier, or fixes could come out of order
            self._since_s = since_s
        if data:
            self._arrivals.append(_Arrival(data, self._since_s, now_s))
        if failure or now_s >= self._deadline_s:
            self._decode()
        if failure:
            self._fail(failure, now_s)
        if now_s >= self._deadline_s:
            if self._stream:
                self._give_up(self._explain_silence())
            self._open_next(now_s)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        self._damaged_before = self.damaged
        self._decoder, self._timer, self._late_since_s = NmeaDecoder(), FixTimer(), math.inf
        if stream is not None:
            stream.close()

    def _decode(self) -> None:
        arrivals, self._arrivals = self._arrivals, []
        for data, since_s, now_s in arrivals:
            self._heard_from.add(self._source.name)
            sentences = self._decoder.sentences
            fixes = self._decoder.feed(data)
            if self._decoder.sentences > sentences:
                self._deadline_s, self._fault = now_s + _LOST_AFTER_S, ""
            try:
                self._decoded += self._current(fixes, since_s, now_s)
            except DeviceFault as error:
                self._fail(error, now_s)
                return

    def _fail(self, error: Exception, now_s: float) -> None:
        if self._stream:
            self._deadline_s = now_s + (_RETRY_S if self.is_talking else 0)
            self._give_up(self._explain(error))

    def _give_up(self, cause: str) -> None:
        if self._source.is_unplugged(self._host):
            cause = _unplugged(self._source)
        if self.is_talking:  # a source that was in use: report it now, and start a new round
            self._fault, self._last_good = cause, self._source
            self._start_round()
        elif self._decoder.is_binary_only:  # the baud is right, so the others need no trial
            self._fault, self._last_good = cause, self._source
            self._rule_out_port(cause)
        else:
            self._failures[self._source] = cause
        self.close()

    def _open_next(self, now_s: float) -> None:
        candidates = sources(self._settings, self._host, self._spared())
        # A receiver at another baud nearly always gives noise, so a silent port waits its turn.
        silent = {source.name for source in self._failures} - self._heard_from
        for source in sorted(candidates, key=lambda s: (s != self._last_good, s.name in silent)):
            if source not in self._failures:
                self._source = source
                try:
                    self._stream = source.open(self._host)
                except PORT_FAILURES as error:
                    self._rule_out_port(self._explain(error))
                else:
                    self._deadline_s = now_s + source.listen_s
                    return
        self._fault, self._deadline_s = self._likeliest_cause(candidates), now_s + _RETRY_S
        self._start_round()

    def _likeliest_cause(self, candidates: list[Source]) -> str:
        """All have failed. Most boxes have no gpsd, so blame a serial port, as last tried."""
        causes = {source.name: cause for source, cause in self._failures.items()}
        ports = [source for source in candidates if isinstance(source, SerialPort)]
        usb = [port for port in ports if port.is_usb]
        used = self._last_good
        if used and used.is_unplugged(self._host) and not self._heard_from:
            return _unplugged(used)
        if used and used in ports:
            return causes[used.name]
        if self._settings.port or not ports:
            return causes[candidates[0].name]
        if suspects := [port for port in ports if port.name in self._heard_from] or usb:
            return causes[suspects[0].name]
        return f"no GPS is plugged into USB, and {causes[ports[0].name]}"

    def _rule_out_port(self, cause: str) -> None:
        for source in (self._source, *sources(self._settings, self._host)):
            if source.name == self._source.name:
                self._failures[source] = cause

    def _start_round(self) -> None:
        self._failures.clear()
        self._heard_from.clear()

    def _current(self, fixes: list[Fix], since_s: float, now_s: float) -> list[Fix]:
        fixes = self._timer.date([self._in_this_era(fix) for fix in fixes], now_s)
        if not fixes:
            return []
        newest = fixes[-1]
        if newest.time_s < since_s - _JITTER_S:
            self._late_since_s = min(self._late_since_s, now_s)
            if now_s - self._late_since_s > _LOST_AFTER_S:
                raise DeviceFault(
                    f"fixes on {self._source.name} fall behind; lower the receiver's rate"
                )
            return []
        self._late_since_s, self._fix_s = math.inf, now_s
        if not math.isnan(newest.utc_s):
            self.utc_offset_s = newest.utc_s - newest.time_s
        fixes = [fix for fix in fixes if fix.time_s >= since_s]
        fixes = fixes or [newest._replace(time_s=since_s)]
        self.fixes += len(fixes)
        return fixes

    def _in_this_era(self, fix: Fix) -> Fix:
        if math.isnan(fix.utc_s) or fix.utc_s >= self._earliest_utc_s:
            return fix
        eras = math.ceil((self._earliest_utc_s - fix.utc_s) / GPS_ERA_S)
        return fix._replace(utc_s=fix.utc_s + eras * GPS_ERA_S)

    def _explain_silence(self) -> str:
        name = self._source.name
        if self.is_talking:
            return f"the receiver on {name} fell silent; check its cable and supply"
        if self._decoder.is_binary_only:
            return (
                f"the receiver on {name} sends only a binary protocol; let gpsd read it "
                "(docs/hardware.md), or switch it to NMEA with its maker's tool"
            )
        return self._source.explain_silence(self._settings, name in self._heard_from)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, DeviceFault):
            return str(error)
        return self._source.explain(error, self._settings)


def _unplugged(source: Source) -> str:
    return f"the receiver on {source.name} is unplugged; plug it in again"
