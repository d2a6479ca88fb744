cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release or RelWithDebInfo")
project(my_matmul LANGUAGES CXX)

find_package(kernelpipe CONFIG REQUIRED)
kernelpipe_enable_cuda()

kernelpipe_add_plugin(my_matmul SOURCES plugin.cpp EMULATED coarse.cu)
