import pytest

from tb_itt_plugin.model.quantities import quantity


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.131, "s", "131 ms"),
        (0.99971, "s", "1.00 s"),
        (-0.0265, "s", "-26.5 ms"),
        (0.001, "s", "1.00 ms"),
        (4e-10, "s", "0.400 ns"),
        (0, "s", "0 s"),
        (12345, "s", "12,300 s"),
        (12345, "count", "12,345"),
        (2.5e9, "count", "2.50 G"),
        (0, "bytes", "0 B"),
        (1536, "bytes", "1.54 kB"),
        (99.04, "%", "99.0%"),
        (None, "s", "-"),
        (float("nan"), "%", "-"),
    ],
)
def test_three_digits_and_a_unit(value, unit, text):
    assert quantity(value, unit) == text
