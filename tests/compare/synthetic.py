"""Synthetic training traces with seeded noise, in which a test plants what it likes."""

import random

from tests.core.synthetic import write_trace

OPS_US = {"aten::mm": 4000, "aten::add": 1500, "aten::relu": 1000, "aten::sum": 1200, "aten::mul": 900}
# Enough of them to measure the machine's speed by.
MANY_OPS_US = OPS_US | {f"aten::op{number}": 500 + 100 * number for number in range(7)}


def training_trace(
    path, *, seed=0, epochs=4, steps=12, speed=1.0, ops_us=OPS_US, wait_us=None, extra_us=None
):
    """`wait_us(epoch)` is the loader's time, and `extra_us(epoch)` maps ops to time that is added to them."""
    noise = random.Random(seed)
    tasks, now = [], 0
    for epoch in range(epochs):
        epoch_start = now
        for _ in range(steps):
            wait = round((wait_us(epoch) if wait_us else 100) * noise.uniform(0.97, 1.03))
            tasks.append(("train_data_wait", now, now + wait))
            step_start = now = now + wait
            extra = extra_us(epoch) if extra_us else {}
            for name in ops_us | extra:
                length = round((ops_us.get(name, 0) + extra.get(name, 0)) * speed * noise.uniform(0.97, 1.03))
                tasks.append((name, now + 5, now + 5 + length))
                now += 10 + length
            tasks.append(("train_step", step_start, now))
        tasks.append((f"epoch_{epoch}", epoch_start, now))
        now += 1
    return write_trace(path, tasks)
