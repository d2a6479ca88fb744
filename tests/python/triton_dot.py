import triton
import triton.language as tl


@triton.jit(do_not_specialize=["size"])
def partial_sums(a, b, sums, size, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    products = tl.load(a + i, i < size, 0).to(tl.float64) * tl.load(b + i, i < size, 0)
    tl.store(sums + tl.program_id(0), tl.sum(products))
