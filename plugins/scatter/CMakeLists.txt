kernelpipe_add_plugin(scatter
  SOURCES plugin.cpp updates.cpp partition.cpp reference.cpp cpu.cpp
  EMULATED naive.cu shared.cu)

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(scatter PRIVATE OpenMP::OpenMP_CXX)
