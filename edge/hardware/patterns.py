"""What each beep sounds like. Patterns differ in rhythm, as an active buzzer has only one pitch."""

PATTERNS = {
    "harsh_brake": "short short",
    "harsh_acceleration": "short long",
    "harsh_corner": "short short short",
    "swerve": "short long short",
    "overspeed": "long",
    "bend": "long short short",
    "impact": "short short short short short short",
    "aggressive": "long long",
    "inattentive": "long short long short",
    "break_due": "long long long",
    "ready": "tick",
    "fault": "drone tick tick tick",
}
_TONE_S = {"tick": 0.04, "short": 0.09, "long": 0.3, "drone": 0.8}
_PAUSE_S = 0.08
_REST_S = 0.35  # keeps two patterns from running together


def beats(name: str) -> list[tuple[float, float]]:
    """Each tone's length, and that of the silence after it, in seconds."""
    *first, last = (_TONE_S[word] for word in PATTERNS[name].split())
    return [*((tone_s, _PAUSE_S) for tone_s in first), (last, _REST_S)]
