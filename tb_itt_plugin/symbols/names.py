"""C++ symbols as short names. Templates make torch's thousands of characters long."""

import functools
import re

import pycxxfilt

_BRACKETED = re.compile(r"<[^<>()]*>|\([^<>()]*\)|\[[^\[\]]*\]")
_OPERATOR = re.compile(r"operator(\(\)|\[\]|<=>|<<=?|>>=?|->\*?|<=?|>=?| new| delete)")
_LAMBDA = re.compile(r"::('lambda\d*'|\{lambda[^}]*\}|\$_\d+).*")
# Loops that run the kernel which their template arguments name.
_CARRIER = re.compile(
    r"function_ref|_Function_handler|invoke_parallel|parallel_for|_loop|Loop2d|::vec::|binary_kernel_reduce"
)
_NATIVE_FUNCTION = re.compile(r"at::native::(?:\w+::)*(\w+)(?:<[^()]*>)?\(")
_HELPER = re.compile(r"^cpu_(serial_)?kernel|_loop|_reduce_|operator")


@functools.lru_cache(maxsize=8192)
def readable(symbol: str) -> str:
    try:
        name = pycxxfilt.demangle(symbol.partition(".")[0])
    except ValueError:
        name = None
    return shortened(name) if name else symbol.partition(".")[0] or symbol


def shortened(name: str) -> str:
    name = name.replace("(anonymous namespace)::", "")
    short = _OPERATOR.sub(lambda match: "operator" + match[1].encode().hex().join("{}"), name)
    while (shorter := _BRACKETED.sub("", short)) != short:
        short = shorter
    # What is left before the name is its return type, and after it, qualifiers.
    short = re.sub(r" (const|volatile|&&?)\b| &&?$", "", short).strip().rpartition(" ")[2]
    short = _LAMBDA.sub("", short)
    short = re.sub(r"operator\{(\w+)\}", lambda match: "operator" + bytes.fromhex(match[1]).decode(), short)
    if _CARRIER.search(short):
        kernels = [match for match in _NATIVE_FUNCTION.findall(name) if not _HELPER.search(match)]
        if kernels:
            return f"at::native::{kernels[0]}"
    return short or name
