"""What the tab, the terminal and exports make of stacks."""

import getpass
import json
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.analysis.python import lanes
from tb_itt_plugin.analysis.python.flame import python_flame
from tb_itt_plugin.analysis.python.parts import PartOpener, python_parts
from tb_itt_plugin.analysis.python.tiles import stack_details, stack_tile
from tb_itt_plugin.model.arrays.pyramid import TILE_BUCKETS
from tb_itt_plugin.model.labels import STACK_CATEGORY
from tb_itt_plugin.runs import stacks
from tb_itt_plugin.runs.paths import open_selection
from tests.browser.expected import MARKUP
from tests.recorder.programs import run_forked
from tests.sharing.reports import decoded
from tests.traces.commands import Top, tb_itt

# Each sleeps or spins until it has been sampled so often, which makes its share sure at any speed.
LIBRARY = """
class Transform:
    def forward(self, row): return self.transform(row)
    __call__ = forward
class Flip(Transform):
    def transform(self, row): return row
class Blur(Transform):
    def transform(self, row): return kernel(row)
def kernel(row):
    dwell(30, lambda: sum(range(50_000)))
    return row
class Compose:
    def __init__(self, transforms): self.transforms = transforms
    def __call__(self, row):
        for transform in self.transforms:
            row = transform(row)
        return row
def dwell(samples, doing=lambda: time.sleep(0.01)):
    tid = threading.get_native_id()
    def count():
        data = [open(path, "rb").read()[32:] for path in glob.glob("run/**/*.stacks", recursive=True)]
        records = (struct.iter_unpack("24xIH2x", own[: len(own) // 32 * 32]) for own in data)
        return sum(own == tid and kind >= 16 for each in records for own, kind in each)
    until = count() + samples
    while count() < until:
        for _ in range(5):
            doing()
"""
PROGRAM = f"""
import glob, struct, pathlib
exec(compile({LIBRARY!r}, "/opt/secret-env/site-packages/vision/transforms.py", "exec"))
def hostile(): dwell(20)
hostile.__code__ = hostile.__code__.replace(co_filename=f"{{pathlib.Path.home()}}/secret-project/<b>'x.py")
hostile.__code__ = hostile.__code__.replace(co_name={MARKUP!r}, co_qualname={MARKUP!r})
def play(): dwell(70)
class Rows(torch.utils.data.Dataset):
    transform = Compose([Flip(), Blur(), Flip()])
    def __len__(self): return 5
    def __getitem__(self, index): return self.transform(torch.ones(2))
model = nn.Linear(2, 2)
with tb_itt.profile("run", model=model, python_hz=500, describe=False) as prof:
    for _ in prof.epochs(2):
        for batch in prof.steps(torch.utils.data.DataLoader(Rows(), num_workers=1, batch_size=5)):
            model(batch)
    for _ in range(5):
        with prof.step("play"):
            model(batch)
            hostile()
        play()
"""


@pytest.fixture(scope="module")
def run(forker, tmp_path_factory):
    return run_forked(forker, tmp_path_factory.mktemp("showing"), PROGRAM).run


def opened(run, phase):
    return {own.part: own for own in python_parts(open_selection(f"{run}@phase={phase}")).parts}


def test_a_wait_for_a_worker_leads_to_the_one_transform_of_a_librarys_list(run):
    wait = opened(run, "train")["data_wait"]
    [blur] = [own for own in wait.functions if own.name == "Blur.transform"]

    # Each epoch had a worker of its own.
    assert (blur.workers, blur.source, blur.lines[0].callee) == (1, "vision/transforms.py:8", "kernel")
    assert blur == next(own for own in wait.functions if own.workers)
    assert wait.steps == 2 and sum(own.share for own in wait.functions) <= 1 + 1e-9


def test_the_tab_top_and_advice_name_the_same_function(run):
    parts, selection = opened(run, "play"), open_selection(f"{run}@phase=play")
    [play, *_], lead = parts["between_steps"].functions, parts["between_steps"].lead
    [finding] = [own for own in advice(selection) if own.code == "between-steps"]

    assert (play.name, play.workers, play.lines[0].callee) == ("play", 0, "dwell") and play.blocked_share > 0
    assert lead.text == f"mostly in `play` ({play.source})" and lead.text in finding.evidence
    assert lead.text in tb_itt("top", f"{run}@phase=play").out
    assert parts["other"].functions[0].name == PartOpener(selection).blocked_lead().name == MARKUP


def test_folding_hides_a_librarys_insides_and_no_time(run):
    selection = open_selection(str(run))
    folded, full = (python_flame(selection, folded).nodes for folded in (True, False))
    names = [{node.name for node in nodes} for nodes in (folded, full)]
    together = [node for node in folded if node.parent < 0 and not re.fullmatch(r"Worker \d+", node.name)]

    assert [node.name for node in together[:2]] == ["Main thread", "Workers together"]
    assert {"play", "Blur.transform", "kernel"} <= names[0] and "_worker_loop" in names[1] - names[0]
    for name in ("play", "Blur.transform"):
        sums = [sum(node.total_s for node in nodes if node.name == name) for nodes in (folded, full)]
        assert sums[0] == pytest.approx(sums[1])
    whole_s = stacks.stack_times(selection)["wall_ns"].sum() / 1e9
    assert sum(node.total_s for node in together) == pytest.approx(whole_s)


def test_the_flame_graph_follows_one_step(run):
    one, five = (python_flame(open_selection(f"{run}@phase=play{step}"), True) for step in (",step=1", ""))
    samples = [sum(node.samples for node in own.nodes if node.name == MARKUP) for own in (one, five)]

    assert 0 < samples[0] <= samples[1] - 4 * 10
    assert "Blur.transform" not in {node.name for node in one.nodes}


def test_a_lane_has_one_bar_for_each_stay_in_a_function_and_bounded_tiles(run):
    selection = open_selection(str(run))
    main, *others = lanes.stack_tracks(selection)
    close = stack_tile(selection.run, main.id, (selection.run.duration_ns // TILE_BUCKETS).bit_length(), 0)
    plays = [row for row, label in enumerate(close.label) if close.labels[label].name == "play"]
    details = stack_details(selection.run, main.id, close.depth[plays[0]], close.start_ns[plays[0]])
    far = stack_tile(selection.run, main.id, 45, 0)

    assert len({own.pid for own in others} - {main.pid}) == 2
    # A stack that could not be read may part one.
    assert 5 <= len(plays) <= 10 and max(close.depth) < main.rows
    assert (details.name, details.ancestors[-1].name) == ("play", "<module>")
    assert far.depth == list(range(main.rows)) and not far.complete


def test_a_selection_leaves_its_gaps_empty(run):
    selection = open_selection(f"{run}@phase=play,step=2")
    main = lanes.stack_tracks(selection)[0]
    rows = lanes.slices_by_depth(selection, [main.id], folded=True)
    functions = lanes.lane_functions(selection.run)
    counts = Counter(functions[node].name for row in rows for node in row["node"])

    assert 1 <= counts["play"] <= 3 and "DataLoader.__iter__" not in counts


def private_words(text, run):
    words = [getpass.getuser(), str(Path.home()), str(run.parent), sys.prefix, sys.base_prefix + "/lib"]
    words += ["secret-project", "secret-env", "site-packages"]
    return [word for word in words if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)]


def test_a_chrome_trace_has_stacks_without_paths_and_reads_back_without_them(run, tmp_path):
    for name, flags in ("shared.json", []), ("own.json", ["--keep-private"]):
        assert tb_itt("export", run, *flags, "-o", tmp_path / name).status == 0
    text = (tmp_path / "shared.json").read_text()
    events = json.loads(text)["traceEvents"]
    sampled = [event for event in events if event.get("cat") == STACK_CATEGORY]
    files = {event["name"]: event.get("args", {}).get("file") for event in sampled}
    calls = [event for event in events if event["ph"] == "X" and event["cat"] != STACK_CATEGORY]
    again = Top(tmp_path / "own.json")

    assert (files["Blur.transform"], files[MARKUP]) == ("vision/transforms.py", "<b>'x.py")
    assert not {(own["pid"], own["tid"]) for own in sampled} & {(own["pid"], own["tid"]) for own in calls}
    assert private_words(text, run) == []
    assert "secret-project" in private_words((tmp_path / "own.json").read_text(), run)
    assert again.counts == Top(run).counts and "Python stacks" in again.notices["trace-not-shown"]


def test_a_report_names_the_same_functions_without_paths(run, tmp_path):
    assert tb_itt("export", run, "-o", tmp_path / "report.html").status == 0
    text = decoded(tmp_path / "report.html")
    answers = json.loads(text)["answers"]
    parts = next(own for name, keys, own in answers if name == "python_parts" and len(keys) == 2)["parts"]
    live = python_parts(open_selection(str(run))).parts

    assert private_words(text, run) == []
    assert [[(own["name"], own["source"]) for own in part["functions"]] for part in parts] == [
        [(own.name, own.source) for own in part.functions] for part in live
    ]


def test_an_old_capture_says_why_it_has_none(fixed_recording):
    selection = open_selection(str(fixed_recording("baseline")))
    flame, parts = python_flame(selection, True), python_parts(selection)

    assert (flame.nodes, parts.parts, lanes.stack_tracks(selection)) == ([], [], [])
    assert flame.notices == parts.notices and "earlier tb-itt" in flame.notices[0].text
