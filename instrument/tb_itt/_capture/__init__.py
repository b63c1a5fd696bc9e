"""The files of a capture, and the facts about the machine and the set-up that go into them."""
