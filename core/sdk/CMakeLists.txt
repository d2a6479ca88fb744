# DLPack is one header, and its CMake package differs from release to release.
find_path(KERNELPIPE_DLPACK_DIR dlpack/dlpack.h REQUIRED)

add_library(kernelpipe_sdk INTERFACE)
add_library(kernelpipe::sdk ALIAS kernelpipe_sdk)
target_include_directories(kernelpipe_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(kernelpipe_sdk SYSTEM INTERFACE
  $<BUILD_INTERFACE:${KERNELPIPE_DLPACK_DIR}>)
target_link_libraries(kernelpipe_sdk INTERFACE ${CMAKE_DL_LIBS})
# CMake 3.25 cannot ask nvcc for C++20 through its own properties.
target_compile_options(kernelpipe_sdk INTERFACE
  "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--expt-relaxed-constexpr>")

set_property(GLOBAL PROPERTY KERNELPIPE_SDK_INCLUDE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/include)
include(cmake/kernelpipe_add_plugin.cmake)
