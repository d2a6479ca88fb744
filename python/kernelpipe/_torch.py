"""PyTorch's tensors."""

import functools
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch

from . import _native
from ._arrays import DTYPE_NAMES, HOST, ArrayType, DType, Library, Operand, Shape

DTYPES = {getattr(torch, name): dtype for dtype, name in DTYPE_NAMES.items()}


HAS_SHORTCUTS = _native.allow_shortcuts(torch.Tensor)


def dense_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def type_of(tensor: Any) -> ArrayType:
    if tensor.requires_grad:
        raise TypeError("it requires grad, and kernelpipe has no backward pass; detach it")
    if not (tensor.is_cuda or tensor.is_cpu):
        raise TypeError(f"it is on {tensor.device}")
    dtype = DTYPES.get(tensor.dtype)
    if dtype is None:
        raise TypeError(f"it is {tensor.dtype}; convert it to {', '.join(DTYPE_NAMES.values())}")
    return dtype, tensor.shape, tensor.get_device()


class Torch(Library):
    name = "torch"
    has_gpu_arrays = True

    # Through DLPack, this would take longer than the launch of a kernel.
    def describe(self, array: Any) -> Operand:
        if array.is_neg():
            array = array.resolve_neg()
        strides = None if array.is_contiguous() else array.stride()
        return type_of(array), array.data_ptr(), strides, array

    def describe_for(self, array: Any, stream: int) -> Operand:
        type_of(array)
        return super().describe_for(array.resolve_neg(), stream)

    def stream(self, gpu: int) -> int:
        # As Triton and Inductor get it: torch.cuda.current_stream takes microseconds.
        return int(torch._C._cuda_getCurrentRawStream(gpu))

    def allocator(self, dtype: DType, shape: Shape, gpu: int) -> Callable[[], Any]:
        device = torch.device("cpu") if gpu == HOST else torch.device("cuda", gpu)
        return functools.partial(
            torch.empty, shape, dtype=getattr(torch, DTYPE_NAMES[dtype]), device=device
        )

    def allocators_for_shortcut(
        self, program: _native.Program, gpu: int
    ) -> list[Callable[[], Any]]:
        if not HAS_SHORTCUTS:
            return []
        # As Inductor's code allocates, in a quarter of the time of torch.empty.
        guards = torch._C._dynamo.guards
        empty = guards._empty_strided_cpu if gpu == HOST else guards._empty_strided_cuda
        return [
            functools.partial(
                empty, shape, dense_strides(shape), getattr(torch, DTYPE_NAMES[dtype])
            )
            for dtype, shape in program.outputs()
        ]

    address = staticmethod(torch.Tensor.data_ptr)  # type: ignore[assignment, unused-ignore]

    def first_rows(self, result: Any, count: int) -> Any:
        return result[:count].clone()

    def using_stream(self, stream: int) -> AbstractContextManager[Any]:
        cuda = torch.cuda
        return cuda.stream(cuda.ExternalStream(stream) if stream else cuda.default_stream())  # type: ignore[no-any-return, unused-ignore]
