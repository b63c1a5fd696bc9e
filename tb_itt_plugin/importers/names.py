"""What a file's name says of it. It counts only where the content cannot be seen, or is costly to look at."""

import re
from pathlib import PurePath

_NEVER_PROFILES = {
    *(
        ".bin",
        ".ckpt",
        ".distcp",
        ".h5",
        ".keras",
        ".npy",
        ".npz",
        ".onnx",
        ".parquet",
        ".pkl",
        ".pt",
        ".pth",
    ),
    *(".safetensors", ".jpeg", ".jpg", ".mp4", ".png", ".wav", ".py", ".yaml", ".yml"),
}
_VTUNE = re.compile(
    r"vtune|amplxe|hotspots|uarch|top-?down|hw-events|callstacks|(?<![a-z])r\d{3}[a-z]{2}", re.I
)
_PROFILE = re.compile(r"report|summary|profil|trace", re.I)
_TRAINING = re.compile(
    r"(?<![a-z])(metric|progress|result|history|log|loss|train|e?val|test|pred|score|label|data|h?param|monitor"
    r"|submission|model|checkpoint|ckpt|weight|config|args|vocab|token|annotation|instances|shard|epoch|step"
    r"|(std)?(out|err)(?![a-z])|error|output|slurm|requirements|note|readme)",
    re.I,
)


def is_never_a_profile(path: PurePath) -> bool:
    """Checkpoints, images, TensorBoard's event files and the like."""
    suffixes = [suffix.lower() for suffix in path.suffixes if suffix.lower() not in (".gz", ".tar")]
    return "tfevents" in path.name or not _NEVER_PROFILES.isdisjoint(suffixes[-1:])


def names_vtune(name: str) -> bool:
    return _VTUNE.search(name) is not None


def names_a_profile(name: str) -> bool:
    return names_vtune(name) or _PROFILE.search(name) is not None


def is_ordinary(name: str) -> bool:
    """Whether training runs write files of such names."""
    return _TRAINING.search(name) is not None and not names_a_profile(name)
