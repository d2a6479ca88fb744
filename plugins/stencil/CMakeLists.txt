kernelpipe_add_plugin(stencil
  SOURCES plugin.cpp window.cpp describe.cpp tolerance.cpp spot_check.cpp patch.cpp
          reference.cpp cpu.cpp correlate/correlation.cpp correlate/operation.cpp
  EMULATED naive.cu shared.cu correlate/naive.cu correlate/shared.cu
  JIT partition.cpp correlate/strips.cpp correlate/tuned.cpp
  CUDA tuned/view.cpp tuned/candidates.cpp tuned/estimate.cpp tuned/choice.cpp
       tuned/constants.cpp tuned/launch.cpp
  EMBED grid.hpp tuned/shape.hpp tuned/primitives.cuh tuned/tile.cuh tuned/cells.cuh tuned/level.cuh
        tuned/paired_level.cuh tuned/segment.cuh tuned/stage.cuh tuned/march.cuh
        tuned/ring.cuh tuned/march_ring.cuh tuned/march_lone.cuh tuned/resident.cuh tuned/direct.cuh tuned/strips.cuh
        correlate/filter.hpp correlate/tiling.hpp correlate/tile.cuh correlate/strips.cuh
        correlate/tuned.cuh)
target_include_directories(stencil PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(stencil PRIVATE OpenMP::OpenMP_CXX)
