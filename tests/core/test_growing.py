from tb_itt_plugin.ingest import chunks, pipeline
from tests.core.synthetic import edges_of, frames, streamed, training

EDGES = edges_of(training(range(4), steps=15, step_ns=10**9))


def test_a_growing_run_reads_only_what_is_new_and_gives_the_same_as_a_fresh_reading(folder_of, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_EDGES", 64)
    monkeypatch.setattr(pipeline, "CHUNK_EDGES", 64)
    folder = None
    for size in (5, 200, 201, 555, len(EDGES) - 30):
        grown = streamed(EDGES[:size], growing=True)
        stream, starts = grown.tracks[0].slices, []
        stream.read = lambda start, stop, read=stream.read, starts=starts: (
            starts.append(start) or read(start, stop)
        )
        folder = folder_of(grown, earlier=folder)
        resumed = frames(folder.run())
        shown = [resumed.slices(), resumed.steps(), resumed.top()]

        with monkeypatch.context() as apart:
            apart.setenv(
                "TB_ITT_CACHE_DIR", str(folder.run().shown.captures[0].entry.folder.parents[3] / "apart")
            )
            fresh = frames(folder_of(streamed(EDGES[:size], growing=True)).run())
        for ours, theirs in zip(shown, [fresh.slices(), fresh.steps(), fresh.top()], strict=True):
            assert ours.equals(theirs)
    assert min(starts) > 450
