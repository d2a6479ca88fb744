"""The array libraries: where an array lies, and how to make one.

A library is imported only once one of its arrays has been seen.
"""

import functools
import importlib
import numbers
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from . import _native
from ._errors import PipelineError

DType = tuple[int, int]  # DLPack's code and bits
Shape = tuple[int, ...]
ArrayType = tuple[DType, Shape, int]  # with its GPU, or HOST
Operand = tuple[ArrayType, int, Shape | None, object]  # then address, strides, and their owner

HOST = -1
DTYPE_NAMES: dict[DType, str] = {
    (0, 32): "int32",
    (0, 64): "int64",
    (2, 16): "float16",
    (2, 32): "float32",
    (2, 64): "float64",
    (4, 16): "bfloat16",
}
BFLOAT16 = (4, 16)


class Library:
    """Any library that has DLPack. Each of its subclasses can also make results."""

    name = "numpy"
    has_gpu_arrays = False
    shows_its_stream = True  # if not, a call must wait before its arrays are the library's again

    @functools.cached_property
    def module(self) -> Any:
        return importlib.import_module(self.name)

    def describe(self, array: Any) -> Operand:
        """For work on this library's own current stream."""
        return self.describe_for(array, 0)

    def describe_for(self, array: Any, stream: int) -> Operand:
        """The array's own library makes `stream` wait for its data."""
        if array.__dlpack_device__()[0] in (1, 3):  # host memory
            return _native.describe(array.__dlpack__())
        return _native.describe(array.__dlpack__(stream=stream or 1))

    def stream(self, gpu: int) -> int:
        return 0

    def allocator(self, dtype: DType, shape: Shape, gpu: int) -> Callable[[], Any]:
        if dtype != BFLOAT16:
            return functools.partial(self.module.empty, shape, DTYPE_NAMES[dtype])
        try:
            bfloat16 = importlib.import_module("ml_dtypes").bfloat16
        except ImportError:
            raise PipelineError(f"a bfloat16 result in {self.name} needs ml_dtypes") from None
        return functools.partial(self.module.empty, shape, bfloat16)

    def allocators_for_shortcut(
        self, program: _native.Program, gpu: int
    ) -> list[Callable[[], Any]]:
        """None unless python/native/shortcuts.cpp can read this library's arrays."""
        return []

    def address(self, result: Any) -> int:
        return NUMPY.describe(result)[1]

    def first_rows(self, result: Any, count: int) -> Any:
        return result[:count].copy()

    def using_stream(self, stream: int) -> AbstractContextManager[Any]:
        raise NotImplementedError(f"{self.name} has no streams")


class NumPy(Library):
    """Also for Python's numbers and lists."""

    def describe_for(self, array: Any, stream: int) -> Operand:
        array = self.module.asarray(array)
        if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
            raise TypeError(f"its elements are {array.dtype}, not numbers")
        if not (array.dtype.isnative and array.flags.aligned):
            array = array.astype(array.dtype.newbyteorder("="))
        if array.dtype.kind != "V":
            return _native.describe(array)
        (_, shape, gpu), address, strides, owner = _native.describe(array.view("uint16"))
        return (BFLOAT16, shape, gpu), address, strides, owner


class MaskedNumPy(NumPy):
    def describe_for(self, array: Any, stream: int) -> Operand:
        raise TypeError("its mask would be lost; pass array.filled(value)")


class CuPy(Library):
    name = "cupy"
    has_gpu_arrays = True

    def describe(self, array: Any) -> Operand:
        return _native.describe(array.__dlpack__(stream=-1))

    def stream(self, gpu: int) -> int:
        return int(self.module.cuda.get_current_stream(gpu).ptr)

    def allocator(self, dtype: DType, shape: Shape, gpu: int) -> Callable[[], Any]:
        empty, device = super().allocator(dtype, shape, gpu), self.module.cuda.Device

        def allocate() -> Any:
            with device(gpu):
                return empty()

        return allocate

    def address(self, result: Any) -> int:
        return int(result.data.ptr)

    def using_stream(self, stream: int) -> AbstractContextManager[Any]:
        return self.module.cuda.ExternalStream(stream)  # type: ignore[no-any-return]


class Jax(Library):
    name = "jax"
    has_gpu_arrays = True
    shows_its_stream = False

    def describe_for(self, array: Any, stream: int) -> Operand:
        if isinstance(array, self.module.core.Tracer):
            raise TypeError(
                "JAX is tracing it; call kernelpipe outside jit, or by jax.pure_callback"
            )
        return super().describe_for(array, stream)

    def allocator(self, dtype: DType, shape: Shape, gpu: int) -> Callable[[], Any]:
        jax = self.module
        devices = jax.local_devices(backend="cpu" if gpu == HOST else "cuda")
        device = next(one for one in devices if gpu in (HOST, one.local_hardware_id))

        def allocate() -> Any:
            with jax.enable_x64(True):  # or else 64 bits would become 32
                return jax.numpy.zeros(shape, DTYPE_NAMES[dtype], device=device).block_until_ready()

        return allocate

    def address(self, result: Any) -> int:
        return int(result.unsafe_buffer_pointer())

    def first_rows(self, result: Any, count: int) -> Any:
        with self.module.enable_x64(True):
            return result[:count]


NUMPY = NumPy()
FOREIGN = Library()


@functools.cache
def library_named(name: str) -> Library:
    if name == "torch":
        from ._torch import Torch

        return Torch()
    return {"numpy": NUMPY, "cupy": CuPy(), "jax": Jax()}[name]


def find_library(kind: type) -> Library:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if any(base.__name__ == "MaskedArray" for base in kind.__mro__):
        return MaskedNumPy()
    for name, package in (
        ("torch",) * 2,
        ("cupy",) * 2,
        ("jax",) * 2,
        ("jax", "jaxlib"),
        ("numpy",) * 2,
    ):
        if package in packages:
            return library_named(name)
    return FOREIGN if hasattr(kind, "__dlpack__") else NUMPY


library_of: Callable[[type], Library] = functools.lru_cache(256)(find_library)


def leading_array(arrays: Sequence[Any]) -> Any:
    """The first that is no mere number, whose library the results are of."""
    return next((array for array in arrays if not isinstance(array, numbers.Number)), None)


def any_has_a_device(arrays: Sequence[Any]) -> bool:
    return any(type(array) not in (int, float) for array in arrays)


def describe_all(names: Sequence[str], arrays: Sequence[Any]) -> tuple[Library, list[Operand]]:
    library = library_of(type(leading_array(arrays)))
    owners = [library_of(type(array)) for array in arrays]
    operands: dict[int, Operand] = {}
    # The others wait on the stream of the leading library, so its own arrays come first.
    for i, own in sorted(enumerate(owners), key=lambda entry: entry[1] is not library):
        try:
            if own is library:
                operands[i] = own.describe(arrays[i])
            else:
                operands[i] = own.describe_for(arrays[i], stream_for(library, operands.values()))
        except (TypeError, ValueError, RuntimeError, BufferError) as error:
            raise PipelineError(f"'{names[i]}' cannot be used: {error}") from None
    return library, [operands[i] for i in range(len(arrays))]


def gpu_among(types: Iterable[ArrayType]) -> int:
    return max((gpu for _, _, gpu in types), default=HOST)


def stream_for(library: Library, operands: Iterable[Operand]) -> int:
    gpu = gpu_among(operand[0] for operand in operands)
    return 0 if gpu == HOST else library.stream(gpu)
