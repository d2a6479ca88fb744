kernelpipe_add_plugin(matmul
  SOURCES plugin.cpp product.cpp accuracy.cpp reference.cpp cpu.cpp openblas.cpp
  EMULATED naive.cu shared.cu)

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(matmul PRIVATE OpenMP::OpenMP_CXX)
