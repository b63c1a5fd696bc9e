"""ResNets in plain torch.nn."""

from collections import OrderedDict

from torch import Tensor, nn


class Block(nn.Module):
    """Convolutions of the given (channels, kernel size), added to a shortcut."""

    def __init__(self, channels: int, layers: list[tuple[int, int]], stride: int) -> None:
        super().__init__()
        out = layers[-1][0]
        self.downsample: nn.Module | None = None
        if stride > 1 or channels != out:
            self.downsample = nn.Sequential(
                nn.Conv2d(channels, out, 1, stride, bias=False), nn.BatchNorm2d(out)
            )
        self.depth = len(layers)
        for number, (width, size) in enumerate(layers, 1):
            conv = nn.Conv2d(channels, width, size, stride if size == 3 else 1, size // 2, bias=False)
            self.add_module(f"conv{number}", conv)
            self.add_module(f"bn{number}", nn.BatchNorm2d(width))
            channels, stride = width, 1 if size == 3 else stride
        # The demo's planted fault: shuffling pixels about, to no effect, in copies that cannot be vectorised.
        self.transposes = 0

    def forward(self, x: Tensor) -> Tensor:
        for _ in range(self.transposes):
            x = x.permute(3, 2, 1, 0).contiguous().permute(3, 2, 1, 0).contiguous()
        shortcut = x if self.downsample is None else self.downsample(x)
        for number in range(1, self.depth + 1):
            x = self.get_submodule(f"bn{number}")(self.get_submodule(f"conv{number}")(x))
            x = (x + shortcut if number == self.depth else x).relu()
        return x


def small_resnet(classes: int) -> nn.Module:
    stages = [[[(width, 3), (width, 3)]] * 2 for width in (16, 32, 64)]
    return _resnet(nn.Conv2d(3, 16, 3, padding=1, bias=False), None, stages, classes)


def resnet50(classes: int) -> nn.Module:
    depths = {64: 3, 128: 4, 256: 6, 512: 3}
    stages = [[[(width, 1), (width, 3), (4 * width, 1)]] * depth for width, depth in depths.items()]
    return _resnet(nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.MaxPool2d(3, 2, 1), stages, classes)


def _resnet(
    stem: nn.Conv2d, pool: nn.Module | None, stages: list[list[list[tuple[int, int]]]], classes: int
) -> nn.Module:
    channels = stem.out_channels
    parts: OrderedDict[str, nn.Module] = OrderedDict(conv1=stem, bn1=nn.BatchNorm2d(channels), relu=nn.ReLU())
    if pool:
        parts["maxpool"] = pool
    for number, stage in enumerate(stages, 1):
        blocks = []
        for index, layers in enumerate(stage):
            blocks.append(Block(channels, layers, stride=2 if number > 1 and index == 0 else 1))
            channels = layers[-1][0]
        parts[f"layer{number}"] = nn.Sequential(*blocks)
    parts.update(avgpool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(channels, classes))
    return ResNet(parts)


class ResNet(nn.Sequential):
    """Exists for its name, which the profile gives the outermost module."""
