cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release or RelWithDebInfo")
project(my_plugin LANGUAGES CXX)

find_package(kernelpipe CONFIG REQUIRED)
kernelpipe_enable_cuda()  # with no nvcc, the kernels are built for the emulator alone

kernelpipe_add_plugin(my_plugin SOURCES plugin.cpp EMULATED naive.cu shared.cu)

enable_testing()
find_package(Catch2 CONFIG QUIET)
if(Catch2_FOUND)
  kernelpipe_add_tests(test_my_plugin PLUGIN my_plugin SOURCES tests/test_my_plugin.cpp)
else()
  message(NOTICE "Catch2 was not found, so the test suite is not built")
  # With no test at all, ctest would report success.
  add_test(NAME install_Catch2_and_configure_again COMMAND ${CMAKE_COMMAND} -E false)
endif()
