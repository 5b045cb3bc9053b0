from tests.replay.conftest import replay  # noqa: F401
