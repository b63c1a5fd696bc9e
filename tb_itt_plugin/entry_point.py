"""What TensorBoard loads. A slow or failing import here would slow or stop TensorBoard itself."""

from argparse import ArgumentParser
from typing import Any

from tensorboard.plugins import base_plugin


class IttLoader(base_plugin.TBLoader):  # type: ignore[misc]
    def define_flags(self, parser: ArgumentParser) -> None:
        parser.add_argument_group("ITT plugin").add_argument(
            "--itt_allow_save",
            action="store_true",
            help="Let everyone who can open this TensorBoard save ITT dashboards into the logdir.",
        )

    def load(self, context: Any) -> Any:
        # If this raises, TensorBoard drops the plugin and carries on.
        from tb_itt_plugin.server.plugin import IttPlugin

        return IttPlugin(context)
