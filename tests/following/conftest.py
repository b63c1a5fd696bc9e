from tests.recorder.conftest import fresh  # noqa: F401
