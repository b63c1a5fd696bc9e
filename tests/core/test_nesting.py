from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tb_itt_plugin.analysis.tables.table import table
from tb_itt_plugin.analysis.tables.tree import call_tree
from tb_itt_plugin.analysis.timeline.search import search
from tb_itt_plugin.analysis.timeline.tiles import tile, tile_span
from tb_itt_plugin.analysis.timeline.time_range import range_table
from tb_itt_plugin.ingest.chunks import chunker
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.selection import Selection
from tests.core.synthetic import frames, nestings, plain_slices, recording, streamed

seeded = settings(derandomize=True, max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture(autouse=True)
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 16)


def inside(piece, start_ns, end_ns):
    return max(min(piece["end"], end_ns) - max(piece["start"], start_ns), 0)


def expected_rows(slices, start_ns=0, end_ns=10**9):
    count, total, own = Counter(), Counter(), Counter()
    for piece in slices:
        time_ns, name = inside(piece, start_ns, end_ns), piece["name"]
        if time_ns or start_ns <= piece["start"] < end_ns:
            count[name] += 1
            total[name] += 0 if name in piece["outer"] else time_ns
            own[name] += time_ns - sum(inside(child, start_ns, end_ns) for child in piece["children"])
    return {name: (count[name], total[name], own[name]) for name in count}


def rows_of(result):
    return {row.name: (row.count, round(row.total_s * 1e9), round(row.self_s * 1e9)) for row in result.rows}


@seeded
@given(edges=nestings())
def test_self_times_add_up_to_their_parents_totals(folder_of, edges):
    selection = Selection(folder_of(streamed(edges)).run())
    slices = plain_slices(edges)

    assert rows_of(table(selection)) == expected_rows(slices)
    frame = frames(selection.run).slices()
    assert sorted(zip(frame.name, frame.depth, frame.start_ns, frame.duration_ns, strict=True)) == sorted(
        (piece["name"], piece["depth"], piece["start"], piece["end"] - piece["start"]) for piece in slices
    )
    roots_ns = frame.duration_ns[frame.depth == 0].sum()
    assert frame.self_ns.sum() == roots_ns
    assert round(call_tree(selection)[0].total_s * 1e9) == roots_ns


@seeded
@given(edges=nestings(), data=st.data())
def test_a_range_clips_its_slices(folder_of, edges, data):
    near_edges = st.builds(lambda edge, off: edge[0] + off, st.sampled_from(edges), st.integers(0, 2))
    start_ns, end_ns = sorted(data.draw(st.sets(near_edges, min_size=2, max_size=2)))

    found = range_table(folder_of(streamed(edges)).run(), Span(start_ns, end_ns), None)

    assert rows_of(found) == expected_rows(plain_slices(edges), start_ns, end_ns)


@seeded
@given(edges=nestings(), zoom=st.integers(0, 14))
def test_a_tile_holds_the_longest_slice_of_each_bucket(folder_of, edges, zoom):
    longest = {}
    for piece in plain_slices(edges):
        if piece["start"] < tile_span(zoom, 0).end_ns:
            bucket = piece["depth"], piece["start"] >> zoom
            longest[bucket] = max(longest.get(bucket, 0), piece["end"] - piece["start"])

    shown = tile(folder_of(streamed(edges)).run(), 0, zoom, 0)

    buckets = zip(shown.depth, [start_ns >> zoom for start_ns in shown.start_ns], strict=True)
    assert dict(zip(buckets, shown.duration_ns, strict=True)) == longest


@seeded
@given(
    ranges=st.lists(
        st.tuples(st.sampled_from(["aten::a", "b"]), st.integers(0, 40), st.integers(0, 15)), min_size=1
    )
)
def test_ranges_that_do_not_nest_all_survive(folder_of, ranges):
    run = folder_of(recording([(name, start, start + length) for name, start, length in ranges])).run()

    frame = frames(run).slices()

    assert sorted(zip(frame.name, frame.start_ns, frame.duration_ns, strict=True)) == sorted(ranges)
    assert (frame.self_ns.dropna() >= 0).all()
    assert frame.self_ns.isna().any() == ("ranges-do-not-nest" in [notice.code for notice in run.notices])


def test_search_visits_every_match_in_both_directions(folder_of):
    tasks = [("aten::Add" if index % 3 else "aten::mul", index * 10, index * 10 + 5) for index in range(45)]
    selection = Selection(folder_of(recording(tasks)).run())
    starts = [start_ns for name, start_ns, _ in tasks if name == "aten::mul"]

    for forwards in (True, False):
        place, seen = (-1, -1, -1), []
        for _ in starts:
            found = search(selection, "MUL", place, forwards)
            place = (found.match.start_ns, found.match.track, found.match.depth)
            seen.append((found.position, place[0]))
        assert seen == sorted(enumerate(starts, 1), reverse=not forwards)
    assert search(selection, '"aten::mu"', place, True).total == 0


def test_percentiles_are_within_one_percent(folder_of):
    tasks = [("aten::mm", index * 10**6, index * 10**6 + index * 1000) for index in range(1, 201)]

    [row] = table(Selection(folder_of(recording(tasks)).run())).rows

    assert 100e-6 <= row.p50_s <= 101e-6
    assert 190e-6 <= row.p95_s <= 191.9e-6
    assert (row.mean_s, row.max_s) == pytest.approx((100.5e-6, 200e-6))


def test_unfinished_calls_stay_out_of_means_and_stray_ends_are_told(folder_of):
    edges = [(1, None), (10, "aten::a"), (20, None), (30, "aten::a")]
    run = folder_of(streamed(edges, end_ns=130)).run()

    [row] = table(Selection(run)).rows

    assert (row.count, row.total_s, row.mean_s) == pytest.approx((2, 110e-9, 10e-9))
    assert {notice.code for notice in run.notices} == {"ends-without-begins", "unfinished-tasks"}


def test_runaway_nesting_is_refused(folder_of):
    with pytest.raises(InputError, match="10,000 deep"):
        folder_of(streamed([(0, "a")] * 10_001))
