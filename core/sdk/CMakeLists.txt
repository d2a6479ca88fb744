# This folder also stands alone, as FetchContent's SOURCE_SUBDIR.
cmake_minimum_required(VERSION 3.25)

# DLPack is one header, and its CMake package differs from release to release.
find_path(KERNELPIPE_DLPACK_DIR dlpack/dlpack.h)
if(NOT KERNELPIPE_DLPACK_DIR)
  message(FATAL_ERROR "kernelpipe needs the DLPack header, dlpack/dlpack.h. Install libdlpack-dev "
    "(Debian, Ubuntu) or dlpack (conda-forge), or set KERNELPIPE_DLPACK_DIR to the folder that "
    "holds dlpack/.")
endif()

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

set_target_properties(kernelpipe_sdk PROPERTIES EXPORT_NAME sdk)

add_library(kernelpipe_testing INTERFACE)
add_library(kernelpipe::testing ALIAS kernelpipe_testing)
target_include_directories(kernelpipe_testing INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/testing>)
target_compile_features(kernelpipe_testing INTERFACE cxx_std_20)
set_target_properties(kernelpipe_testing PROPERTIES EXPORT_NAME testing)
if(PROJECT_NAME STREQUAL "kernelpipe")
  set(program $<TARGET_FILE:kernelpipe::kernelpipe>)
  add_dependencies(kernelpipe_testing kernelpipe kernelpipe_plugins)
else()
  set(program kernelpipe)  # from the PATH
endif()
target_compile_definitions(kernelpipe_testing INTERFACE KP_EXECUTABLE="${program}")

set_property(GLOBAL PROPERTY KERNELPIPE_SDK_INCLUDE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/include)
include(cmake/kernelpipe_functions.cmake)
