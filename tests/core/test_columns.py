"""Tables whose columns are copied only when they are read."""

import numpy as np
from hypothesis import given, seed
from hypothesis import strategies as st

from tb_itt_plugin.model.arrays.columns import concatenate, lazily, length, take


@seed(0)
@given(st.data())
def test_a_lazy_table_is_narrowed_and_widened_as_a_plain_one(data):
    plain = {"a": np.arange(8), "b": np.arange(8) / 2}
    lazy = lazily(plain)
    for _ in range(4):
        count = length(plain)
        masks = st.lists(st.booleans(), min_size=count, max_size=count).map(lambda own: np.array(own, bool))
        orders = st.permutations(range(count)).map(lambda own: np.array(own, int))
        rows = data.draw(masks | orders | st.slices(count))
        plain, lazy = take(plain, rows), take(lazy, rows)
        added = {data.draw(st.sampled_from("bcd")): plain["a"] + plain["b"]}
        plain, lazy = plain | added, lazy | added

        assert length(lazy) == length(plain) and list(lazy) == list(plain) and "e" not in lazy
        both = concatenate([lazy, plain])
        assert all(both[name].tolist() == 2 * values.tolist() for name, values in plain.items())
