"""A Kalman filter for speed, road slope and the pitch gyro's bias.

    v  speed along the vehicle, m/s               dv/dt = f - s   (f: forward force)
    s  gravity along the vehicle, m/s²            ds/dt = u - b   (u: g × nose-up rate)
    b  bias of u, m/s³

`s` also holds the accelerometer's forward offset, which nothing can tell from a slope. The
covariance P is symmetric and written out by element: at this size numpy is ten times slower.
"""

from msgspec import Struct


class Noise(Struct, frozen=True):
    """A variance for each of v, s and b."""

    speed: float
    slope: float
    bias: float


class SpeedFilter:
    def __init__(self) -> None:
        self.v = self.s = self.b = 0.0
        self.p_vv = self.p_ss = self.p_bb = 1.0
        self.p_vs = self.p_vb = self.p_sb = 0.0

    def predict(self, dt: float, f: float, u: float, q: Noise) -> None:
        """x = F x + B (f, u) and P = F P Fᵀ + Q dt, with F = [[1,-dt,0], [0,1,-dt], [0,0,1]]."""
        self.v += (f - self.s) * dt
        self.s += (u - self.b) * dt
        p_ss, p_sb, p_bb = self.p_ss, self.p_sb, self.p_bb
        fp_vs = self.p_vs - dt * p_ss
        self.p_vv += dt * (q.speed - self.p_vs - fp_vs)
        self.p_vb -= dt * p_sb
        self.p_vs = fp_vs - dt * self.p_vb
        self.p_sb = p_sb - dt * p_bb
        self.p_ss = p_ss + dt * (q.slope - p_sb - self.p_sb)
        self.p_bb = p_bb + dt * q.bias

    def update(
        self, h_v: float, h_s: float, h_b: float, z: float, r: float, gate: float = float("inf")
    ) -> bool:
        """Take in z = H x + noise of variance r, unless it is over `gate` deviations away."""
        ph_v = self.p_vv * h_v + self.p_vs * h_s + self.p_vb * h_b
        ph_s = self.p_vs * h_v + self.p_ss * h_s + self.p_sb * h_b
        ph_b = self.p_vb * h_v + self.p_sb * h_s + self.p_bb * h_b
        variance = h_v * ph_v + h_s * ph_s + h_b * ph_b + r
        y = z - h_v * self.v - h_s * self.s - h_b * self.b
        if y * y > gate * gate * variance:
            return False
        k_v, k_s, k_b = ph_v / variance, ph_s / variance, ph_b / variance
        self.v += k_v * y
        self.s += k_s * y
        self.b += k_b * y
        self.p_vv -= k_v * ph_v
        self.p_vs -= k_v * ph_s
        self.p_vb -= k_v * ph_b
        self.p_ss -= k_s * ph_s
        self.p_sb -= k_s * ph_b
        self.p_bb -= k_b * ph_b
        return True

    def restart_speed(self, v: float, variance: float) -> None:
        self.v, self.p_vv, self.p_vs, self.p_vb = v, variance, 0.0, 0.0

    def restart_slope(self, s: float, s_variance: float, b_variance: float) -> None:
        self.s, self.p_ss, self.p_bb = s, s_variance, b_variance
        self.p_vs = self.p_vb = self.p_sb = 0.0
