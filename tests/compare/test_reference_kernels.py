import pytest

from tb_itt_plugin.analysis.advice.rules.kernels.slow_kernel import is_reference


@pytest.mark.parametrize(
    ("primitive", "implementation", "expected"),
    [("convolution", "ref:any", True), ("convolution", "jit:avx2", False), ("rnn", "ref", False)],
)
def test_an_lstm_that_drives_vector_products_is_no_reference_kernel(primitive, implementation, expected):
    assert is_reference(primitive, implementation) == expected
