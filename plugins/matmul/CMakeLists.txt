kernelpipe_add_plugin(matmul
  SOURCES plugin.cpp product.cpp accuracy.cpp reference.cpp cpu.cpp openblas.cpp
  EMULATED naive.cu shared.cu
  CUDA tuned/tuned.cpp tuned/plan.cpp tuned/slicing.cpp tuned/plain.cu cublas.cpp)

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(matmul PRIVATE OpenMP::OpenMP_CXX)

# wgmma exists only in sm_90a, which no other GPU runs; the plan never sends one here.
if(CMAKE_CUDA_COMPILER_LOADED)
  add_library(matmul_hopper OBJECT hopper/multiply.cu hopper/direct.cu hopper/copies.cu)
  target_link_libraries(matmul_hopper PRIVATE kernelpipe::sdk)
  target_compile_options(matmul_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)
  set_target_properties(matmul_hopper PROPERTIES
    CUDA_ARCHITECTURES OFF CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(matmul PRIVATE matmul_hopper)
endif()
