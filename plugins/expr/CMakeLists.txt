kernelpipe_add_plugin(expr
  SOURCES aliases.cpp
          plugin.cpp map_reduce.cpp views.cpp reference.cpp groups.cpp advice.cpp
          language/bounds.cpp language/builder.cpp language/formula.cpp language/lower.cpp language/program.cpp
          language/typing.cpp cpu/cpu.cpp cpu/instructions.cpp
  JIT gpu/generate.cpp gpu/tiling.cpp gpu/tuned.cpp
  EMBED operators.hpp kernels/access.cuh kernels/totals.cuh kernels/mailbox.cuh
        kernels/partials.cuh kernels/sweep.cuh kernels/map.cu kernels/reduce.cu kernels/transpose.cu)

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(expr PRIVATE OpenMP::OpenMP_CXX)
# Lets sqrt, floor and choices between floats be vectorised. No result changes.
set_source_files_properties(cpu/instructions.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
