kernelpipe_add_plugin(dot
  SOURCES plugin.cpp describe.cpp partition.cpp reference.cpp cpu.cpp
  EMULATED naive.cu shared.cu
  CUDA tuned.cu cublas.cpp)

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(dot PRIVATE OpenMP::OpenMP_CXX)
