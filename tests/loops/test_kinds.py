"""The steps, phases and epochs of each kind of loop. `story` explains the notation."""

import pytest

from tests.harmless.test_guard import ROUTES
from tests.loops.programs import story

TWICE = "[train*3 test*2] [train*3 test*2]"
KINDS = {}


def kind(name, right, program):
    KINDS[name] = right, program


kind("slices, in a function for each epoch", "[train*3] [train*3]", """
    def train():
        for start in range(0, 6, 2):
            learn(model, optimizer, x)
    def main():
        for number in range(2):
            train()
    optimizer = sgd(model)
    main()
""")  # fmt: skip
kind("no variable tells the epochs apart", "[train*3] [train*3]", """
    optimizer = sgd(model)
    for _ in range(2):
        for _ in range(3):
            learn(model, optimizer, x)
""")  # fmt: skip
kind("while loops", "[train*3] [train*3]", """
    optimizer, epoch = sgd(model), 0
    while epoch < 2:
        left = 4
        while left:
            left -= 1
            if left == 2:
                continue
            learn(model, optimizer, x)
        epoch += 1
""")  # fmt: skip
kind("updates by hand", "test [train*3 test*2] [train*3 test*2] test", """
    evaluate(model, [x])
    for number in range(2):
        for batch in [x] * 3:
            model.zero_grad()
            model(batch).sum().backward()
            for weight in model.parameters():
                weight.data -= 0.01 * weight.grad
        evaluate(model, [x, x])
    evaluate(model, [x])
""")  # fmt: skip
kind("bare tensors", "[train*3] [train*3]", """
    weight = torch.ones(4, requires_grad=True)
    for epoch in range(2):
        for start in range(3):
            (x * weight).sum().backward()
            with torch.no_grad():
                weight -= weight.grad
""")  # fmt: skip
kind("epochs that are counted from 1", "[train*3] [train*3] [train*3]", """
    optimizer = sgd(model)
    for epoch in range(3):
        epoch += 1
        for batch in [x] * 3:
            learn(model, optimizer, batch)
""")  # fmt: skip
kind("an epoch's number that grows before its evaluation", TWICE, """
    optimizer = sgd(model)
    for epoch in range(2):
        for batch in [x] * 3:
            learn(model, optimizer, batch)
        epoch += 1
        evaluate(model, [x] * 2)
""")  # fmt: skip
kind("the whole data at once", "train test train test", """
    optimizer = sgd(model)
    for epoch in range(2):
        learn(model, optimizer, x)
        evaluate(model, [x])
""")  # fmt: skip
kind("evaluation without no_grad", TWICE, """
    optimizer = sgd(model)
    for epoch in range(2):
        for batch in [x] * 3:
            learn(model, optimizer, batch)
        for batch in [x] * 2:
            model(batch)
""")  # fmt: skip
kind("teacher and student", "train*4", """
    teacher, optimizer = net().eval(), sgd(model)
    for _ in range(4):
        with torch.no_grad():
            target = teacher(x)
        (model(x) - target).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
""")  # fmt: skip
kind("teacher and student, in methods", "train*4", """
    class Trainer:
        teacher, optimizer = net().eval(), sgd(model)
        def update(self, loss):
            loss.backward()
            self.optimizer.step()
    trainer = Trainer()
    for _ in range(4):
        with torch.no_grad():
            target = trainer.teacher(x)
        trainer.update((model(x) - target).sum())
""")  # fmt: skip
kind("a loop over optimizers", "train*4", """
    head = net()
    optimizers = [sgd(model), sgd(head)]
    for _ in range(4):
        for optimizer in optimizers:
            optimizer.zero_grad()
        head(model(x)).sum().backward()
        for optimizer in optimizers:
            optimizer.step()
""")  # fmt: skip
kind("a loop over models", "train*4", """
    pairs = [(each, sgd(each)) for each in (net(), net(), net())]
    for _ in range(4):
        for each, optimizer in pairs:
            learn(each, optimizer, x)
""")  # fmt: skip
kind("one optimizer steps twice", "train*4", """
    optimizer = sgd(model)
    for _ in range(4):
        learn(model, optimizer, x)
        learn(model, optimizer, -x)
""")  # fmt: skip
kind("models take turns", "train*4", """
    other = net()
    first, second = sgd(model), sgd(other)
    for number in range(4):
        if number % 2 == 0:
            learn(model, first, x)
        else:
            learn(other, second, x)
""")  # fmt: skip
kind("several critic updates", "train*4", """
    critic = net()
    optimizer, critic_optimizer = sgd(model), sgd(critic)
    for _ in range(4):
        for _ in range(3):
            with torch.no_grad():
                fake = model(x)
            learn(critic, critic_optimizer, fake)
        learn(nn.Sequential(model, critic), optimizer, x)
""")  # fmt: skip
kind("several critic updates, in methods and from a loader", "[train*4]", """
    class Gan:
        critic = net()
        optimizer, critic_optimizer = sgd(model), sgd(critic)
        def train_critic(self, real):
            learn(self.critic, self.critic_optimizer, real)
        def train_generator(self):
            learn(model, self.optimizer, x)
    gan, batches = Gan(), iter(loader(20))
    for _ in range(4):
        for _ in range(3):
            gan.train_critic(next(batches))
        gan.train_generator()
""")  # fmt: skip
kind("a generator is sampled between its critic's update and its own", "[train*3]", """
    critic = net()
    optimizer, critic_optimizer = sgd(model), sgd(critic)
    for real in loader(3):
        learn(critic, critic_optimizer, real)
        with torch.no_grad():
            model(x)
        learn(model, optimizer, x)
""")  # fmt: skip
kind("a closure", "train test train test", """
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=3)
    def closure():
        optimizer.zero_grad()
        loss = model(x).square().sum()
        loss.backward()
        return loss
    for _ in range(2):
        optimizer.step(closure)
        with torch.no_grad():
            model(x)
""")  # fmt: skip
kind("entered through methods", TWICE, """
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.rest = net(), nn.ModuleList([net(), net()])
        def loss(self, x):
            x = self.first(self.first(x))
            for layer in self.rest:
                x = layer(x)
            return x.sum()
    model = Model()
    optimizer = sgd(model)
    for epoch in range(2):
        for _ in range(3):
            optimizer.zero_grad()
            model.loss(x).backward()
            optimizer.step()
        with torch.no_grad():
            for _ in range(2):
                model.loss(x)
""")  # fmt: skip
kind("forward, called directly", "inference*3", """
    with torch.no_grad():
        for _ in range(3):
            model.forward(x)
""")  # fmt: skip
kind("a recurrent cell", "train*3", """
    cell = nn.RNNCell(4, 4)
    def train():
        state = None
        for _ in range(5):
            state = cell(x, state)
        state.sum().backward()
    for _ in range(3):
        train()
""")  # fmt: skip
kind("accumulation in an inner loop", "test*2 train*2 test*2 train*2", """
    optimizer, number = sgd(model), 0
    while True:
        if number % 2 == 0:
            evaluate(model, [x, x])
        for _ in range(3):
            model(x).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        if (number := number + 1) == 4:
            break
""")  # fmt: skip
kind("accumulation under an if, with a last update", "[train*5] [train*5]", """
    optimizer = sgd(model)
    for epoch in range(2):
        for number, batch in enumerate(loader(5)):
            model(batch).sum().backward()
            if number % 2:
                optimizer.step()
                optimizer.zero_grad()
        optimizer.step()
        optimizer.zero_grad()
""")  # fmt: skip
kind("accumulation under an if, without a loader", "train*6", """
    optimizer = sgd(model)
    for number in range(6):
        model(x).sum().backward()
        if number % 3 == 2:
            optimizer.step()
            optimizer.zero_grad()
""")  # fmt: skip
kind("acting between updates", "test*4 [train*2] [test*4 train*2]", """
    target, optimizer = net(), sgd(model)
    def update():
        for _ in range(2):
            optimizer.zero_grad()
            (model(x) - target(x)).sum().backward()
            optimizer.step()
    for episode in range(2):
        for _ in range(4):
            model(x)
        update()
""")  # fmt: skip
kind("acting is the forward pass", "train*3", """
    class Agent:
        optimizer, actions = sgd(model), []
        def update(self):
            self.optimizer.zero_grad()
            while self.actions:
                self.actions.pop().sum().backward()
            self.optimizer.step()
    agent = Agent()
    for episode in range(3):
        for _ in range(4):
            agent.actions.append(model(x))
        agent.update()
""")  # fmt: skip
kind("acting and learning in one loop", "test*2 train*3", """
    optimizer = sgd(model)
    for number in range(5):
        with torch.no_grad():
            model(x)
        if number >= 2:
            learn(model, optimizer, x)
""")  # fmt: skip
kind("two updates an iteration, after a long warm-up", "test*70 train*2", """
    optimizer = sgd(model)
    for number in range(72):
        model(x)
        if number >= 70:
            learn(model, optimizer, x)
            learn(model, optimizer, x)
""")  # fmt: skip
kind("rollouts before the first update", "test*2 train*2", """
    optimizer, rollouts = sgd(model), 0
    while (rollouts := rollouts + 1) <= 4:
        for t in range(3):
            model(x)
        if rollouts > 2:
            learn(model, optimizer, x)
""")  # fmt: skip
kind("evaluation before training and in mid-epoch", "test*2 [train*2 test*2 train] [train*2 test*2 train] test*2", """
    optimizer, batches = sgd(model), loader(3, shuffle=True)
    evaluate(model, loader(2, shuffle=True))
    for _ in range(2):
        for number, batch in enumerate(batches):
            learn(model, optimizer, batch)
            if number == 1:
                evaluate(model, itertools.islice(batches, 2))
    evaluate(model, loader(2))
""")  # fmt: skip
kind("evaluation at the start of an epoch and of a step", "[test*3 train*2] [test*3 train*2]", """
    optimizer = sgd(model)
    for epoch in range(2):
        evaluate(model, loader(1))
        for number, batch in enumerate(loader(2)):
            if number == 0:
                evaluate(model, loader(2))
            learn(model, optimizer, batch)
""")  # fmt: skip
kind("new loaders, shuffled, with a look at one batch", TWICE, """
    optimizer = sgd(model)
    def train():
        for batch in loader(3, shuffle=True):
            learn(model, optimizer, batch)
    for _ in range(2):
        train()
        next(iter(loader(1)))
        for batch in loader(2, shuffle=True):
            model(batch)
""")  # fmt: skip
kind("one loop for both phases", TWICE, """
    optimizer = sgd(model)
    for epoch in range(2):
        for phase, batches in ("train", loader(3)), ("val", loader(2)):
            model.train(phase == "train")
            for batch in batches:
                optimizer.zero_grad()
                with torch.set_grad_enabled(phase == "train"):
                    loss = model(batch).sum()
                    if phase == "train":
                        loss.backward()
                        optimizer.step()
""")  # fmt: skip
kind("wrapped loaders", TWICE, """
    from tqdm import tqdm
    def doubled(batches):
        for batch in batches:
            yield 2 * batch
    optimizer = sgd(model)
    for _ in range(2):
        for number, (first, second) in enumerate(tqdm(zip(loader(3), doubled(loader(4))))):
            learn(model, optimizer, first + second)
        evaluate(model, tqdm(loader(2)))
""")  # fmt: skip
kind("a generator cycles the loader", "[train*3] [train*3] [train]", """
    def cycle(batches):
        while True:
            yield from batches
    optimizer, batches = sgd(model), cycle(loader(3))
    for _ in range(7):
        learn(model, optimizer, next(batches))
""")  # fmt: skip
kind("the loader is started again when it runs out", "[train*3] [train*3] [train]", """
    optimizer, data = sgd(model), loader(3)
    batches = iter(data)
    for _ in range(7):
        try:
            batch = next(batches)
        except StopIteration:
            batches = iter(data)
            batch = next(batches)
        learn(model, optimizer, batch)
""")  # fmt: skip
kind("epochs of an endless loader", "[train*3] [train*3]", """
    optimizer, batches = sgd(model), itertools.cycle(loader(2))
    for epoch in range(2):
        for _ in range(3):
            learn(model, optimizer, next(batches))
""")  # fmt: skip
kind("a new iterator for each step", "[train*4]", """
    optimizer, data = sgd(model), loader(3)
    for _ in range(4):
        learn(model, optimizer, next(iter(data)))
""")  # fmt: skip
kind("two training loops in turn", "[train*2] [train*2] [train*3] [train*3]", """
    optimizer = sgd(model)
    for _ in range(2):
        for batch in loader(2):
            learn(model, optimizer, batch)
    for _ in range(2):
        for batch in loader(3):
            learn(model, optimizer, batch)
""")  # fmt: skip
kind("steps in a method, and a wait in the middle", "[train*3] [train*3]", """
    class Trainer(nn.Module):
        def __init__(self):
            super().__init__()
            self.model, self.unlabelled = net(), iter(loader(9))
            self.optimizer = sgd(self.model)
        def fit(self):
            for _ in range(2):
                for batch in loader(3):
                    loss = self.model(batch).sum() + self.model(next(self.unlabelled)).sum()
                    loss.backward()
                    self.optimizer.step()
    Trainer().fit()
""")  # fmt: skip
kind("a frozen encoder, and an attack in the evaluation", TWICE, """
    encoder, optimizer = net().eval().requires_grad_(False), sgd(model)
    for epoch in range(2):
        model.train()
        for batch in loader(3):
            learn(model, optimizer, encoder(batch))
        model.eval()
        for batch in loader(2):
            for _ in range(2):
                model(encoder(batch.requires_grad_())).sum().backward()
""")  # fmt: skip
kind("no loop", "train*2 test", """
    optimizer = sgd(model)
    learn(model, optimizer, x)
    learn(model, optimizer, x)
    evaluate(model, [x])
""")  # fmt: skip
kind("inference with gradients", "inference*4", """
    for _ in range(4):
        model(x)
""")  # fmt: skip
kind("two models serve a request", "inference*4", """
    head = net().eval()
    model.eval()
    for request in [x] * 4:
        head(model(request))
""")  # fmt: skip
kind("traced, frozen and exported", "inference*6", """
    traced = torch.jit.trace(model, x)
    torch.export.export(model, (x,))
    frozen = torch.jit.freeze(traced.eval())
    for served in traced, frozen:
        for _ in range(3):
            served(x)
""")  # fmt: skip
kind("calibrated and quantized", "inference*3", """
    from torch.ao import quantization
    model = quantization.QuantWrapper(nn.Linear(4, 4)).eval()
    model.qconfig = quantization.default_qconfig
    quantization.prepare(model, inplace=True)
    for _ in range(2):
        model(x)
    quantization.convert(model, inplace=True)
    for _ in range(3):
        model(x)
""")  # fmt: skip
kind("a compiled step", "train*4", """
    optimizer = sgd(model)
    step = torch.compile(learn, backend="eager")
    for _ in range(4):
        step(model, optimizer, x)
""")  # fmt: skip


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_loop(unedited, name):
    right, program = KINDS[name]
    assert story(unedited(program)) == right


@pytest.mark.parametrize("route", ["profiler", "no collector"])
@pytest.mark.parametrize("name", ["updates by hand", "acting is the forward pass"])
def test_hindsight_needs_neither_itt_nor_the_collector(unedited, name, route):
    right, program = KINDS[name]
    assert story(unedited(program, route=ROUTES[route])) == right
