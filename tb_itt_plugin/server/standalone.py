"""A TensorBoard in this process, for those who have no `tensorboard` command with the plugin in it."""

from pathlib import Path

from tensorboard import program

from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import is_url


def start_tensorboard(logdir: str, port: int | None) -> str:
    """Serves this machine only, from a thread of its own. Gives the link to the tab."""
    if not (is_url(logdir) or Path(logdir).is_dir()):
        raise InputError(f"{logdir} is no folder. Name the one that holds the runs: tb-itt view LOGDIR")
    if port is not None and not 0 <= port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {port}.")
    tensorboard = program.TensorBoard()
    chosen_port = "default" if port is None else port
    tensorboard.configure(["tensorboard", f"--logdir={logdir}", "--host=127.0.0.1", f"--port={chosen_port}"])
    try:
        return f"{tensorboard.launch()}#itt"
    except program.TensorBoardServerException as error:
        raise InputError(f"{error.msg}.") from error
