kernelpipe_add_plugin(matmul
  SOURCES plugin.cpp product.cpp partition.cpp accuracy.cpp reference.cpp cpu.cpp openblas.cpp
  EMULATED naive.cu shared.cu
  JIT vendor.cpp tuned/tuned.cpp tuned/step.cpp tuned/plan.cpp tuned/slicing.cpp tuned/compile.cpp
      hopper/plan.cpp ampere/plan.cpp batched/plan.cpp batched/launch.cpp
  CUDA tuned/plain.cu tuned/copies.cu ampere/launch.cu cublas.cpp
  EMBED standard.hpp operands.hpp tiles.hpp tuned/plan.hpp tuned/rescale.hpp tuned/chain.cuh
        tuned/output.cuh tuned/job.cuh tuned/stager.cuh tuned/register_tiled.cuh tuned/dots.cuh
        tuned/sum_slices.cuh tuned/divisor.hpp tuned/schedule.cuh tuned/lane_reader.cuh
        tuned/doubts.hpp tuned/repair.cuh tuned/prefetch.cuh
        ampere/ptx.cuh ampere/arguments.cuh ampere/operand.cuh ampere/methods.cuh ampere/kernel.cuh
        batched/fragments.cuh batched/patches.cuh batched/warps.cuh
        hopper/ptx.cuh hopper/mma.cuh hopper/direct.cuh hopper/arguments.cuh
        hopper/ring.cuh hopper/kernel.cuh hopper/rescaler.cuh hopper/epilogue.cuh hopper/one_product.cuh
        hopper/three_products.cuh hopper/doubles.cuh hopper/tf32.cuh
        hopper/transposing_epilogue.cuh hopper/methods.cuh)
target_include_directories(matmul PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(matmul PRIVATE OpenMP::OpenMP_CXX)

# wgmma exists only in sm_90a, which no other GPU runs; the plan never sends one here.
if(CMAKE_CUDA_COMPILER_LOADED)
  add_library(matmul_hopper OBJECT hopper/multiply.cu hopper/direct.cu)
  target_link_libraries(matmul_hopper PRIVATE kernelpipe::sdk)
  target_include_directories(matmul_hopper PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(matmul_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)
  set_target_properties(matmul_hopper PROPERTIES
    CUDA_ARCHITECTURES OFF CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(matmul PRIVATE matmul_hopper)
endif()
