cmake_minimum_required(VERSION 3.25)
project(kernelpipe VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "YAML pipelines on plugin kernels")

option(KERNELPIPE_TESTS "Build the Catch2 suite" ${PROJECT_IS_TOP_LEVEL})
option(KERNELPIPE_WERROR "Treat warnings as errors" OFF)
option(KERNELPIPE_UNITY "Compile each folder of the host and the tests as one file" OFF)
option(KERNELPIPE_SANITIZE "Build host code with ASan and UBSan" OFF)
set(KERNELPIPE_PYTHON AUTO CACHE STRING "Build the Python package: ON, OFF, or AUTO if nanobind is found")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(core/sdk)
add_subdirectory(core)

file(GLOB plugin_lists CONFIGURE_DEPENDS plugins/*/CMakeLists.txt)
add_custom_target(kernelpipe_plugins)
foreach(plugin_list IN LISTS plugin_lists)
  cmake_path(GET plugin_list PARENT_PATH plugin_folder)
  cmake_path(GET plugin_folder FILENAME plugin_name)
  add_subdirectory(${plugin_folder})
  set_target_properties(${plugin_name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kernelpipe/plugins)
  add_dependencies(kernelpipe_plugins ${plugin_name})
endforeach()
add_dependencies(kernelpipe_host kernelpipe_plugins)

add_executable(kernelpipe::kernelpipe ALIAS kernelpipe)
include(cmake/emulator_kit.cmake)
include(cmake/scaffold.cmake)
if(KERNELPIPE_TESTS)
  enable_testing()
endif()
if(PROJECT_IS_TOP_LEVEL)
  if(KERNELPIPE_PYTHON)
    add_subdirectory(python)
  endif()
  include(cmake/install.cmake)
else()
  # Under FetchContent, the host is built only for a target that depends on it.
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
endif()

if(KERNELPIPE_TESTS)
  add_subdirectory(tests)
endif()
