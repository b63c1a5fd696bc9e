"""One test's part of a TensorBoard that may save: a folder of synthetic runs, and a dashboard."""

import json

from tests.browser.tab import link_to
from tests.sharing.launches import record


class Team:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.dashboard_file = server.logdir / "itt-dashboards" / f"{name}.json"

    def run(self, name):
        return f"{self.name}/{name}"

    def record(self, run, hour, **options):
        file = record(self.server.logdir / self.run(run), hour, **options)
        self.server.wait_for_run(self.run(run))
        return file

    def link(self, run, url=None, **keys):
        return link_to(url or self.server.url, run=self.run(run), **keys)

    def store(self, *panels):
        """As the first release saved it."""
        self.dashboard_file.parent.mkdir(exist_ok=True)
        dashboard = {"format": "tb-itt dashboard", "version": 1, "notes": "old", "panels": panels}
        self.dashboard_file.write_text(json.dumps(dashboard))

    @property
    def stored(self):
        return json.loads(self.dashboard_file.read_text())
