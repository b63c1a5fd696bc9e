import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.core.server import Server

DASHBOARD = {
    "format": "tb-itt dashboard",
    "version": 1,
    "title": "注意 </script>",
    "notes": "two\nlines",
    "panels": [{"panel": "ops", "link": {"run": "a", "view": "ops"}, "title": "", "notes": ""}],
}


@pytest.fixture
def server(tmp_path):
    return Server(tmp_path, may_save=True)


def save(server, name="team", revision=None, headers=None, **changes):
    parameters = {"name": name, "revision": revision}
    return server.post("dashboard", parameters, json=DASHBOARD | changes, headers=headers)


def stored(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and path.name != ".lock")


def test_a_saved_dashboard_is_a_readable_file_that_another_server_lists(server, tmp_path):
    assert save(server).status_code == 200
    other = Server(tmp_path)

    assert json.loads((tmp_path / "itt-dashboards/team.json").read_text()) == DASHBOARD
    assert other.ask("dashboards").json["dashboards"] == [{"name": "team", "title": DASHBOARD["title"]}]
    assert other.ask("dashboard", name="team").json["dashboard"] == DASHBOARD


def test_saving_is_off_by_default(tmp_path):
    response = save(Server(tmp_path))
    assert (response.status_code, stored(tmp_path)) == (403, [])
    assert "--itt_allow_save" in response.json["error"]


def test_of_people_who_save_the_same_revision_one_wins_and_the_others_hear_of_it(server):
    revision = save(server).json["revision"]
    with ThreadPoolExecutor(6) as pool:
        statuses = list(
            pool.map(lambda n: save(server, revision=revision, title=str(n)).status_code, range(6))
        )

    assert sorted(statuses) == [200] + [409] * 5
    assert server.ask("dashboard", name="team").json["dashboard"]["title"] == str(statuses.index(200))
    assert save(server).status_code == 409


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_another_origin_cannot_save(server, tmp_path, headers):
    assert (save(server, headers=headers).status_code, stored(tmp_path)) == (403, [])


def test_a_form_cannot_save(server, tmp_path):
    response = server.post("dashboard", {"name": "a"}, data=json.dumps(DASHBOARD), content_type="text/plain")
    assert (response.status_code, stored(tmp_path)) == (403, [])


@pytest.mark.parametrize(
    "name", ["../out", "a/b", "a\\b", ".hidden", "", "a\0", "a\n", "x" * 300, "注" * 80 + "x"]
)
def test_a_name_cannot_leave_the_folder(server, tmp_path, name):
    assert (save(server, name).status_code, stored(tmp_path)) == (400, [])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"notes": "x" * 2**20}, "at most"), ({"version": 2}, "version 2"), ({"panels": [{}]}, "panel")],
)
def test_a_bad_dashboard_is_refused_with_its_cause(server, tmp_path, changes, cause):
    assert cause in save(server, **changes).json["error"]
    assert stored(tmp_path) == []


def test_a_spoilt_file_is_listed_and_opening_it_says_why(server, tmp_path):
    save(server)
    (tmp_path / "itt-dashboards/merged.json").write_text("<<<<<<< HEAD")

    assert [each["name"] for each in server.ask("dashboards").json["dashboards"]] == ["merged", "team"]
    assert "merged.json" in server.ask("dashboard", name="merged").json["error"]


def test_saving_the_same_again_is_no_conflict_and_a_taken_name_blames_nobody(server):
    assert save(server).json == save(server).json
    assert "exists already" in save(server, title="another").json["error"]
