import numpy as np
from filterpy.kalman import KalmanFilter
from hypothesis import given
from hypothesis import strategies as st

from edge.judging.motion.kalman import Noise, SpeedFilter


@given(seed=st.integers(0, 2**32 - 1), dt=st.floats(0.01, 1))
def test_agrees_with_filterpy(seed, dt):
    rng = np.random.default_rng(seed)
    ours, theirs = SpeedFilter(), KalmanFilter(dim_x=3, dim_z=1, dim_u=2)
    theirs.F = np.array([[1, -dt, 0], [0, 1, -dt], [0, 0, 1]])
    theirs.B = np.array([[dt, 0], [0, dt], [0, 0]])
    for _ in range(30):
        inputs, noise = rng.normal(size=2), rng.uniform(0, 0.1, 3)
        ours.predict(dt, *inputs, Noise(*noise))
        theirs.predict(u=inputs[:, None], Q=np.diag(noise * dt))
        if rng.random() < 0.4:
            row, z, r = rng.normal(size=3), rng.normal(0, 10), rng.uniform(0.01, 1)
            ours.update(*row, z, r)
            theirs.update(z, R=r, H=row[None])
    covariance = [ours.p_vv, ours.p_vs, ours.p_vb, ours.p_ss, ours.p_sb, ours.p_bb]
    np.testing.assert_allclose([ours.v, ours.s, ours.b], theirs.x[:, 0], rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(covariance, theirs.P[np.triu_indices(3)], rtol=1e-6, atol=1e-8)


def test_a_gated_measurement_changes_nothing():
    kalman = SpeedFilter()
    assert not kalman.update(1, 0, 0, z=50, r=1, gate=5)
    assert vars(kalman) == vars(SpeedFilter())
