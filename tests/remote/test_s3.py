"""Logdirs on an S3 server of our own on 127.0.0.1."""

import itertools
import json
import random

import fsspec
import pytest
from moto.server import ThreadedMotoServer

import tb_itt_plugin
from tests.core.server import Server
from tests.core.synthetic import training, write_trace
from tests.files.synthetic import ORDINARY, REPORT, UNREADABLE, workbook, zipped
from tests.reports.synthetic import TASKS

BUCKETS = (f"bucket-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        yield fsspec.filesystem("s3")
    server.stop()


@pytest.fixture
def logdir(s3, recorded, tmp_path):
    url = f"s3://{next(BUCKETS)}/logs"
    s3.mkdir(url.removesuffix("/logs"))
    s3.put(str(recorded), f"{url}/recorded", recursive=True)
    s3.put(str(write_trace(tmp_path / "trace.json", training([1]))), f"{url}/old/traced/any name")
    s3.pipe({f"{url}/recorded/model.pt": bytes(1000), f"{url}/other/metrics.csv": b"step,loss\n1,0.5\n"})
    return url


def test_a_run_gives_the_same_as_on_disk_and_only_profiles_are_fetched(logdir, recorded, cache_dir):
    remote, local = (tb_itt_plugin.load(f"{run}@epoch=1").top() for run in (f"{logdir}/recorded", recorded))
    assert remote.equals(local)
    assert not list(cache_dir.rglob("model.pt"))


def test_the_tab_lists_runs_and_follows_their_changes(s3, logdir, tmp_path):
    server = Server(logdir)
    assert server.runs() == ["old/traced", "recorded"]
    assert "epoch_1" in server.names("old/traced")

    s3.rm(f"{logdir}/old/traced/any name")
    s3.put(str(write_trace(tmp_path / "trace.json", training([7]))), f"{logdir}/old/traced/new.json")
    assert [name for name in server.names("old/traced") if "epoch" in name] == ["epoch_7"]


@pytest.fixture
def vanishing(s3, monkeypatch):
    """Takes a URL, and puts an object there that is deleted as soon as it has been listed."""
    urls, url_to_fs = [], fsspec.url_to_fs

    class Store:
        def __init__(self, real):
            self._real = real

        def __getattr__(self, name):
            return getattr(self._real, name)

        def find(self, path, **options):
            s3.pipe(dict.fromkeys(urls, b"partial"))
            listed = self._real.find(path, **options)
            s3.rm(urls)
            return listed

    def open_store(url, **options):
        real, path = url_to_fs(url, **options)
        return Store(real), path

    monkeypatch.setattr(fsspec, "url_to_fs", open_store)
    return urls.append


def test_an_object_that_vanishes_after_it_was_listed_hides_no_run(logdir, vanishing):
    vanishing(f"{logdir}/other/upload.tmp")
    vanishing(f"{logdir}/other/tasks.zip")
    assert Server(logdir).runs() == ["old/traced", "recorded"]


def test_a_file_that_vanishes_before_it_is_fetched_leaves_its_run_open(logdir, vanishing):
    vanishing(f"{logdir}/recorded/plugins/itt/draft.tmp")
    assert len(tb_itt_plugin.load(f"{logdir}/recorded").steps()) == 60


def test_files_are_read_named_or_unremarked_as_on_a_disk(s3, logdir):
    noise = random.Random(0).randbytes(300_000)
    files = {f"other/{name}": content for name, content in ORDINARY.items()} | {
        "zipped/a.zip": zipped({"a.png": noise, "tasks.csv": REPORT, "b.png": noise}),
        "book/a.xlsx": workbook(
            Sheet=TASKS, Noise=[[noise[at : at + 99].hex()] for at in range(0, 300_000, 99)]
        ),
        "page/page.html": UNREADABLE["page.html"][0],
    }
    s3.pipe({f"{logdir}/{name}": content for name, content in files.items()})
    server = Server(logdir)
    assert server.runs() == ["book", "old/traced", "page", "recorded", "zipped"]
    assert server.names("zipped") == server.names("book") == [row[0] for row in TASKS[1:]]
    assert "page.html: HTML" in server.ask("run", run="page").json["error"]


def test_dashboards_are_read_but_never_saved(s3, logdir):
    dashboard = {"format": "tb-itt dashboard", "version": 1, "title": "Findings", "notes": "", "panels": []}
    s3.pipe(f"{logdir}/itt-dashboards/findings.json", json.dumps(dashboard).encode())
    server = Server(logdir, may_save=True)
    answer = server.ask("dashboards").json
    assert [each["title"] for each in answer["dashboards"]] == ["Findings"]
    assert server.post("dashboard", {"name": "new"}, json=dashboard).status_code == 403


def test_ingest_takes_a_url(logdir, ingest):
    assert "2 ingested" in ingest(logdir, "--workers", 1)[1]
    assert "2 already cached" in ingest(logdir)[1]


def test_a_key_cannot_lead_out_of_the_cache(s3, logdir, cache_dir):
    s3.pipe(f"{logdir}/recorded/plugins/itt/{'../' * 7}escaped", b"x")
    assert len(tb_itt_plugin.load(f"{logdir}/recorded").steps()) == 60
    assert not list(cache_dir.rglob("escaped"))


@pytest.mark.parametrize(("tail", "cause"), [("", "not a run itself"), ("/other", "holds no capture")])
def test_a_url_that_is_no_run_says_so(logdir, tail, cause):
    with pytest.raises(ValueError, match=cause):
        tb_itt_plugin.load(logdir + tail)
