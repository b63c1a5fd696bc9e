"""The build takes the version from here. Asking `importlib.metadata` for it would slow every command's start."""

VERSION = "0.1.0"
