from tests.core.conftest import folder_of  # noqa: F401
from tests.recorder.conftest import forker, fresh, with_torch  # noqa: F401
