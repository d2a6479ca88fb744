kernelpipe_add_plugin(stencil
  SOURCES plugin.cpp window.cpp tolerance.cpp spot_check.cpp patch.cpp reference.cpp cpu.cpp
  EMULATED naive.cu shared.cu)

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(stencil PRIVATE OpenMP::OpenMP_CXX)
