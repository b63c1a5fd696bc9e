"""Trains a ResNet twice: `baseline`, and `slowed`, which has strided copies and, from epoch 1, slow data."""

import tb_itt  # isort: skip

import argparse
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from demo.images import CLASSES, Stripes
from demo.resnet import Block, resnet50, small_resnet

BATCH = 32


def train(run: Path, slowed: bool, args: argparse.Namespace) -> None:
    torch.manual_seed(0)
    model = resnet50(CLASSES) if args.resnet50 else small_resnet(CLASSES)
    size = 64 if args.resnet50 else 32
    train_set = Stripes(args.steps * BATCH, size, seed=1)
    test_set = Stripes(max(args.steps // 4, 1) * BATCH, size, seed=2)
    train_loader, test_loader = DataLoader(train_set, BATCH, shuffle=True), DataLoader(test_set, BATCH)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.005 if args.resnet50 else 0.03, momentum=0.9)
    block = model.get_submodule("layer2.0")
    assert isinstance(block, Block)
    block.transposes = 4 if slowed else 0

    with SummaryWriter(run) as scalars, tb_itt.profile(run, model=model) as prof:
        for epoch in prof.epochs(args.epochs):
            train_set.read_delay_s = 0.002 if slowed and epoch >= 1 else 0
            model.train()
            for step, (images, labels) in enumerate(prof.steps(train_loader, "train"), epoch * args.steps):
                with tb_itt.scope("augment"):
                    images = images.roll((step % 5, step % 3), (2, 3)) + 0.1 * torch.randn_like(images)
                loss = cross_entropy(model(images), labels)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                scalars.add_scalar("loss", loss.item(), step)

            model.eval()
            right = 0
            with torch.no_grad():
                for images, labels in prof.steps(test_loader, "test"):
                    right += int((model(images).argmax(1) == labels).sum())
            scalars.add_scalar("accuracy", right / len(test_set), epoch)
            print(f"{run.name}: epoch {epoch}, test accuracy {right / len(test_set):.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m demo", description=__doc__)
    parser.add_argument("--logdir", type=Path, default=Path("runs"))
    parser.add_argument(
        "--resnet50", action="store_true", help="train ResNet-50 on 64-pixel images, which is slower"
    )
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--steps", type=int, default=24, help="training steps in an epoch")
    args = parser.parse_args()
    train(args.logdir / "baseline", False, args)
    train(args.logdir / "slowed", True, args)


if __name__ == "__main__":
    main()
