"""Improves a Gaussian policy on synthetic rollouts."""

import sys
import time

import torch
from torch import nn

VARIANT_B = sys.argv[1:] == ["b"]
torch.manual_seed(0)
torch.set_num_threads(1)
torch.distributions.Distribution.set_default_validate_args(VARIANT_B)
model = nn.Sequential(nn.Linear(24, 64), nn.ELU(), nn.Linear(64, 24))
optimizer = torch.optim.SGD(model.parameters(), 0.001)
observations, actions, advantages = torch.randn(150, 64, 24), torch.randn(150, 64, 12), torch.randn(150, 64)


def log_likelihood(outputs, taken):
    means, spreads = outputs[:, :12].unbind(1), outputs[:, 12:].exp().unbind(1)
    joints = zip(means, spreads, taken.unbind(1), strict=True)
    return sum(torch.distributions.Normal(mean, spread).log_prob(action) for mean, spread, action in joints)


start_s = time.perf_counter()
for _epoch in range(6):
    for seen, taken, advantage in zip(observations, actions, advantages, strict=True):
        optimizer.zero_grad()
        (-log_likelihood(model(seen), taken) * advantage).mean().backward()
        optimizer.step()
print(f"loop: {time.perf_counter() - start_s:.3f} s")
