import pytest

from tb_itt_plugin.symbols.instructions import work_of_last, works_before
from tb_itt_plugin.symbols.names import readable, shortened


@pytest.mark.parametrize(
    ("code", "work"),
    [
        ("62f27548b8c2", "512 arithmetic"),  # vfmadd231ps zmm0, zmm1, zmm2
        ("62f2764852c2", "512 arithmetic"),  # vdpbf16ps zmm0, zmm1, zmm2
        ("62f17c481007", "512 move"),  # vmovups zmm0, [rdi]
        ("62f27d481807", "512 move"),  # vbroadcastss zmm0, [rdi]
        ("c4e26a5cc1", "amx arithmetic"),  # tdpbf16ps tmm0, tmm1, tmm2
        ("c4e27b4b0437", "amx move"),  # tileloadd tmm0, [rdi + rsi]
        ("c5f458c2", "256 arithmetic"),  # vaddps ymm0, ymm1, ymm2
        ("c4e37121c210", "128 move"),  # vinsertps xmm0, xmm1, xmm2, 16
        ("660f383dc1", "128 arithmetic"),  # pmaxsd xmm0, xmm1
        ("f30f58c1", "scalar arithmetic"),  # addss xmm0, xmm1
        ("c4e271b9c2", "scalar arithmetic"),  # vfmadd231ss xmm0, xmm1, xmm2
        ("f30f1007", "scalar move"),  # movss xmm0, [rdi]
        ("4801d8", "scalar other"),  # add rax, rbx
    ],
)
def test_instructions_are_told_by_width_and_kind(code, work):
    assert work_of_last(bytes.fromhex(code)) == work
    function = bytes.fromhex("62f27548b8c2" * 16 + code + "c3")
    assert works_before(function, 1000, [1000, 1003, 999 + len(function)]) == {999 + len(function): work}


def test_nothing_precedes_a_functions_first_instruction():
    assert work_of_last(b"") is None


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("void a::(anonymous namespace)::f<b<int>, 3>(std::vector<int> const&) const", "a::f"),
        ("a::operator<<(std::ostream&, a::B<int> const&)", "a::operator<<"),
        ("a::f(int)::'lambda'(long)::operator()(long) const", "a::f"),
        (
            "void c10::function_ref<void (char**)>::callback_fn<at::native::AVX2::VectorizedLoop2d<"
            "at::native::(anonymous namespace)::mul_kernel(at::TensorIteratorBase&)::'lambda'()>>(long)",
            "at::native::mul_kernel",
        ),
    ],
)
def test_names_lose_their_templates_and_arguments(name, short):
    assert shortened(name) == short


def test_symbols_are_demangled_and_c_names_kept():
    assert readable("_ZN2at6native3addEv._omp_fn.0") == "at::native::add"
    assert readable("sgemm_kernel") == "sgemm_kernel"
