"""Start TensorBoard from tb-itt's own environment, and print the link to the ITT tab."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logdir", metavar="LOGDIR", nargs="?", default="runs", help="(default: runs)")
    parser.add_argument(
        "--port", metavar="N", type=int, help="(default: the first that is free from 6006 on)"
    )


def run(args: argparse.Namespace) -> int:
    import threading

    from tb_itt_plugin.server.standalone import start_tensorboard

    print(f"Open {start_tensorboard(args.logdir, args.port)} (Ctrl-C stops it)", flush=True)
    threading.Event().wait()
    return 0
