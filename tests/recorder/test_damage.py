"""Damaged and cut captures give what is whole, and say so."""

import random
import shutil
import zlib
from collections import Counter

import numpy as np
import pytest

import tb_itt_plugin
from tb_itt_plugin.model.recording import CUT
from tests.recorder.programs import recording_of, run_fresh

HEADER_BYTES, RECORD_BYTES = 32, 16


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    program = """
        import random, tb_itt
        random.seed(0)
        def nest(depth):
            with tb_itt.scope(f"scope {random.randrange(9)}"):
                for _ in range(random.randrange(3) if depth < 6 else 0):
                    nest(depth + 1)
        with tb_itt.profile("run") as prof:
            for _ in prof.epochs(3):
                for number in prof.steps(range(20)):
                    nest(0)
                    tb_itt.range_pop() if number % 2 else tb_itt.range_push("across")
    """
    return run_fresh(tmp_path_factory.mktemp("original"), program).run


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def file_of(run, pattern):
    [path] = run.rglob(pattern)
    return path


def codes(run):
    return {notice.code for notice in recording_of(run).notices}


def tasks(run, piece=10**6):
    """Pairs edges the plain way. Gives the finished tasks, and the begins of those that were cut."""
    recording = recording_of(run)
    stream = recording.tracks[0].slices
    finished, cut, stack = set(), set(), []
    assert np.all(np.diff([stream.time_at(position) for position in range(len(stream))]) >= 0)
    for start in range(0, len(stream), piece):
        for time_ns, label in zip(*stream.read(start, min(start + piece, len(stream))), strict=True):
            if label >= 0:
                stack.append((recording.labels[label].name, time_ns))
            elif label == CUT:
                cut.add(stack.pop())
            else:
                finished.add((*stack.pop(), time_ns))
    assert not stack
    return finished, cut


@pytest.mark.parametrize("seed", range(40))
def test_overwritten_bytes_never_give_a_wrong_time(original, run, seed):
    chance, path = random.Random(seed), file_of(run, "*.tasks")
    content = bytearray(path.read_bytes())
    for _ in range(chance.randint(1, 3)):
        size = chance.choice([1, 16, 40, 500])
        at = chance.randrange(HEADER_BYTES, len(content) - size)
        noise = bytes(byte ^ chance.randint(1, 255) for byte in content[at : at + size])
        content[at : at + size] = bytes(size) if size > 1 and seed % 2 else noise
    path.write_bytes(content)
    (true, _), (finished, cut) = tasks(original), tasks(run, piece=7)
    assert finished <= true
    assert cut <= {task[:2] for task in true}
    assert len(finished) > len(true) - 120
    assert codes(run) == {"damaged-records"}


def test_one_flipped_bit_costs_one_task(original, run):
    path = file_of(run, "*.tasks")
    content = bytearray(path.read_bytes())
    content[HEADER_BYTES + RECORD_BYTES + 6] ^= 1
    path.write_bytes(content)
    assert len(tasks(original)[0] - tasks(run)[0]) == 1
    assert Counter(tb_itt_plugin.load(run).steps().epoch) == {0: 20, 1: 20, 2: 20}


@pytest.mark.parametrize("spare_bytes", [0, 5])
def test_a_cut_file_gives_the_tasks_before_the_cut(original, run, spare_bytes):
    path = file_of(run, "*.tasks")
    path.write_bytes(path.read_bytes()[: HEADER_BYTES + 300 * RECORD_BYTES + spare_bytes])
    finished, cut = tasks(run)
    last_ns = max(end_ns for *_, end_ns in finished)
    assert finished == {task for task in tasks(original)[0] if task[2] <= last_ns}
    assert "epoch_0" in dict(cut)
    assert codes(run) == {"cut-short"}


def test_a_damaged_header_loses_nothing(original, run):
    path = file_of(run, "*.tasks")
    path.write_bytes(bytes(HEADER_BYTES) + path.read_bytes()[HEADER_BYTES:] + bytes(1024))
    assert tasks(run) == tasks(original)
    assert codes(run) == {"damaged-files"}


def test_a_damaged_label_loses_only_its_name(original, run):
    path = file_of(run, "labels")
    path.write_bytes(path.read_bytes().replace(b"scope 3", b"scope 4"))
    names, true_names = (Counter(name for name, *_ in tasks(each)[0]) for each in (run, original))
    true_names["(name lost)"] = true_names.pop("scope 3")
    assert names == true_names
    assert codes(run) == {"names-lost"}


@pytest.mark.parametrize("pattern", ["journal", "control", "labels", "*.side", "*.tasks"])
@pytest.mark.parametrize("damage", ["emptied", "noise"])
def test_any_one_file_can_be_lost(run, pattern, damage):
    path = file_of(run, pattern)
    path.write_bytes(b"" if damage == "emptied" else random.Random(0).randbytes(path.stat().st_size))
    steps = tb_itt_plugin.load(run).steps()
    assert len(steps) == (0 if pattern in ("labels", "*.tasks") else 60)
    assert codes(run) or pattern == "control"


@pytest.mark.parametrize("pattern", ["control", "labels", "*.side", "*.tasks"])
def test_a_file_that_is_missing_altogether_is_noticed(run, pattern):
    file_of(run, pattern).unlink()
    assert "files-missing" in codes(run)


def test_a_journal_cut_between_lines_is_noticed(run):
    path = file_of(run, "journal")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    assert codes(run) == {"damaged-files"}


def test_a_newer_format_is_refused_by_its_version(run):
    text = b'{"type":"start","format":"tb-itt capture","version":2,"anything":"else"}'
    file_of(run, "journal").write_bytes(b"%08x %s\n" % (zlib.crc32(text), text))
    with pytest.raises(ValueError, match=r"format version 2.*Upgrade"):
        tb_itt_plugin.load(run)
