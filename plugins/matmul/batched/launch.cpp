// Compiles a kernel for one batch of small products, and launches it.
#include <kernelpipe/jit.hpp>

#include "tuned/launchers.hpp"

namespace matmul {
namespace {

std::string braced(std::initializer_list<std::string> items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "{" : ", ") + item;
  return text + "}";
}

std::string text_of(Int64 number) { return std::to_string(number); }

std::string text_of(const Int64 (&numbers)[most_batch_axes]) {
  std::string text;
  for (const Int64 number : numbers) text += text_of(number) + ", ";
  return braced({text});
}

std::string text_of(const Strides& strides) {
  return braced({text_of(strides.row), text_of(strides.column), text_of(strides.batch)});
}

std::string constants_of(const Recipe& recipe) {
  const Product& p = recipe.step.product;
  const BatchedShape& tile = recipe.plan.batched;
  const std::string element =
      kp::visit(recipe.step.dtype, []<class T>(T) { return name_of(typeid(T)); });
  return "#include \"tuned/plan.hpp\"\nnamespace matmul {\nusing Element = " + element +
         ";\nconstexpr Product shape" +
         braced({text_of(p.m), text_of(p.n), text_of(p.k), text_of(p.batches),
                 text_of(p.batch_axes), text_of(p.batch_extents), text_of(p.a), text_of(p.b),
                 text_of(p.c)}) +
         ";\nconstexpr BatchedShape tile" +
         braced({text_of(tile.rows), text_of(tile.columns), text_of(tile.depth),
                 text_of(tile.in_flight), text_of(tile.sweep), text_of(tile.resident_blocks)}) +
         ";\nconstexpr bool has_c = " + (recipe.step.has_c() ? "true" : "false") + ";\n}\n";
}

}  // namespace

kp::Launcher prepare_batched(const Recipe& recipe) {
  const bool by_warps = recipe.plan.kernel == Kernel::warp_tiles;
  const kp::JitKernel kernel =
      compile(recipe, {.header = by_warps ? "batched/warps.cuh" : "batched/patches.cuh",
                       .name = by_warps ? "multiply_warp_tiles" : "multiply_patches",
                       .threads = by_warps ? warp_tile_threads : patch_threads,
                       .prologue = constants_of(recipe)});
  const Int64 tasks = recipe.plan.batched.tasks(recipe.step.product);
  const Int64 blocks = kp::ceil_div(tasks, by_warps ? warp_tile_threads / 32 : patch_threads);
  return [kernel, blocks, step = recipe.step](const kp::Call& call) {
    kp::visit(step.dtype, [&]<class T>(T) {
      Operands<T> operands = step.operands<T>(call);
      GroupTensors tensors = tensors_of(call);
      const std::array<void*, 2> arguments{&operands, &tensors};
      kernel.launch_packed(call, {.blocks = blocks, .pdl = true}, arguments.data());
    });
  };
}

}  // namespace matmul
