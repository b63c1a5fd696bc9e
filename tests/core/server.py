"""The plugin's routes, called without a socket."""

from types import SimpleNamespace

from werkzeug.test import Client

from tb_itt_plugin.entry_point import IttLoader


class Server:
    def __init__(self, logdir="", spec="", may_save=False):
        flags = SimpleNamespace(logdir_spec=spec, itt_allow_save=may_save)
        self.plugin = IttLoader().load(SimpleNamespace(logdir=str(logdir), flags=flags, data_provider=None))
        self._client = Client(self.plugin.get_plugin_apps()["/v1/*"])

    def ask_once(self, name, /, **parameters):
        return self._client.get(f"/data/plugin/itt/v1/{name}", query_string=parameters)

    def post(self, name, parameters, **request):
        return self._client.post(f"/data/plugin/itt/v1/{name}", query_string=parameters, **request)

    def ask(self, name, /, **parameters):
        while (response := self.ask_once(name, **parameters)).status_code == 202:
            pass
        return response

    def runs(self):
        while (answer := self.ask("runs").json)["scanning"]:
            pass
        return [run["name"] for run in answer["runs"]]

    def names(self, run):
        self.ask("run", run=run)
        return [row["name"] for row in self.ask("table", run=run).json["rows"]]
