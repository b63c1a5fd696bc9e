import re
from pathlib import Path

import pytest

from tests.recordings.remake import RECORDERS


def test_every_archive_can_be_remade():
    assert {path.name.removesuffix(".tar.xz") for path in Path(__file__).parent.glob("*.xz")} == set(
        RECORDERS
    )


@pytest.mark.parametrize("name", RECORDERS)
def test_an_archive_names_no_host_user_or_path(fixed_recording, name):
    files = [path for path in fixed_recording(name).rglob("*") if path.is_file()]

    assert files
    assert [path for path in files if re.search(rb'"(Host|User|Command)"|"/\w+/', path.read_bytes())] == []
