"""The link that `diff` prints, opened after its folders have changed."""

import json
import shutil
from urllib.parse import parse_qsl

import pytest

from tests.core.server import Server
from tests.sharing.launches import record
from tests.sharing.reports import decoded
from tests.traces.commands import tb_itt


@pytest.fixture
def logs(tmp_path):
    record(tmp_path / "logs/base", 1)
    record(tmp_path / "logs/new", 2, wait_us=4000)
    return tmp_path / "logs"


def printed_link(logs):
    pairs = parse_qsl(tb_itt("diff", logs / "base", logs / "new").out.split()[-1].partition("#")[2])
    return {key.removeprefix("p.itt."): value for key, value in pairs}


def figures(server, link):
    answer = server.ask("compare", **link).json
    return answer.get("error") or (answer["verdict"], answer["before_s"], answer["after_s"])


def rerun(logs):
    record(logs / "base", 3, wait_us=9000)


def resume(logs):
    record(logs / "base", 3, wait_us=20_000, first_epoch=4)


def delete_an_older_launch_and_rerun(logs):
    (logs / "base/at-0.trace.json").unlink()
    rerun(logs)


def copy_elsewhere_and_rerun(logs):
    shutil.copytree(logs.rename(logs.with_name("old")), logs, copy_function=shutil.copyfile)
    rerun(logs)


@pytest.mark.parametrize(
    "change", [rerun, resume, delete_an_older_launch_and_rerun, copy_elsewhere_and_rerun]
)
def test_a_link_keeps_its_verdict(logs, change):
    if change is delete_an_older_launch_and_rerun:
        record(logs / "base", 0, wait_us=50_000)
    link = printed_link(logs)
    before = figures(Server(logs), link)
    change(logs)

    assert before[0] == "slower"
    assert figures(Server(logs), link) == before
    assert figures(Server(logs), {"base_run": "base", "run": "new"}) != before


def test_a_link_to_a_resumed_launch_keeps_all_that_it_had_and_no_more(logs):
    resume(logs)
    link = printed_link(logs)
    record(logs / "base", 4, first_epoch=8)

    assert Server(logs).ask("run", run="base", launch=link.get("base_launch")).json["epochs"] == [*range(8)]
    (logs / "base/at-1.trace.json").unlink()
    assert "is gone" in figures(Server(logs), link)


def test_a_link_to_a_file_that_was_written_over_says_so(logs):
    link = printed_link(logs)
    record(logs / "base", 1, wait_us=9000)

    assert "is gone" in figures(Server(logs), link)


def test_a_link_may_name_a_launch_that_the_server_has_not_read_yet(logs):
    server = Server(logs)
    figures(server, printed_link(logs))
    rerun(logs)

    assert figures(server, printed_link(logs))[0] == "faster"


def test_a_report_holds_the_launches_that_its_dashboard_names(logs, tmp_path):
    link = printed_link(logs)
    trend = {
        "view": "trends",
        "run": "new",
        "trend_runs": "base",
        "trend_launches": link.get("base_launch", ""),
    }
    panels = [{"panel": "headline", "link": link}, {"panel": "trend:train", "link": trend}]
    (tmp_path / "d.json").write_text(
        json.dumps({"format": "tb-itt dashboard", "version": 1, "panels": panels})
    )
    rerun(logs)
    tb_itt(
        "export", logs / "base", logs / "new", "--dashboard", tmp_path / "d.json", "-o", tmp_path / "r.html"
    )
    report = json.loads(decoded(tmp_path / "r.html"))

    compared, charted = (panel["link"] for panel in report["dashboard"]["panels"])
    asked = {key: value for key, value in compared.items() if key not in ("v", "view")}
    assert [
        own["verdict"] for name, keys, own in report["answers"] if (name, keys) == ("compare", asked)
    ] == ["slower"]
    assert ["trends", {"run": "base", "launch": charted["trend_launches"]}] in [
        own[:2] for own in report["answers"]
    ]
