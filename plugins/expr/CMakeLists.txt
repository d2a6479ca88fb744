kernelpipe_add_plugin(expr
  SOURCES plugin.cpp map_reduce.cpp views.cpp reference.cpp groups.cpp advice.cpp aliases.cpp
          concat.cpp language/affine.cpp language/bounds.cpp language/builder.cpp language/formula.cpp
          language/guards.cpp language/lower.cpp language/program.cpp language/reads.cpp
          language/typing.cpp
          partition/calls.cpp partition/domain.cpp partition/probed.cpp partition/step.cpp
          cpu/accumulators.cpp cpu/cpu.cpp cpu/instructions.cpp cpu/schedule.cpp cpu/stretches.cpp
          march/bid.cpp march/chain.cpp march/interior.cpp march/probe.cpp march/runner.cpp
          march/stage.cpp march/subprogram.cpp march/trip.cpp march/cpu/code.cpp march/cpu/marcher.cpp
          march/cpu/sequence.cpp march/cpu/tiles.cpp
  EMULATED transpose/naive.cu transpose/shared.cu
  JIT march/gpu/chunks.cpp march/gpu/estimate.cpp march/gpu/generate.cpp march/gpu/layout.cpp march/gpu/lone_map.cpp
      march/gpu/marcher.cpp
      gpu/concat.cpp gpu/generate.cpp gpu/narrow.cpp gpu/packets.cpp gpu/reduce_tiling.cpp
      gpu/rows_tiling.cpp gpu/spelling.cpp gpu/epilogue.cpp gpu/tiling.cpp gpu/tuned.cpp
  EMBED kernels/march/cells.cuh kernels/march/copy.cuh kernels/march/jobs.cuh kernels/march/march.cu
        kernels/march/place.cuh kernels/march/ring.cuh
        operators.hpp kernels/access.cuh kernels/totals.cuh kernels/mailbox.cuh
        kernels/cluster.cuh kernels/seat.cuh kernels/concat.cu kernels/rows.cu kernels/epilogue.cuh
        kernels/partials.cuh kernels/sweep.cuh kernels/map.cu kernels/reduce.cu kernels/transpose.cu)
target_include_directories(expr PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(expr PRIVATE OpenMP::OpenMP_CXX)
# Lets sqrt, floor and choices between floats be vectorised. No result changes.
set_source_files_properties(cpu/accumulators.cpp cpu/instructions.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
