cmake_minimum_required(VERSION 3.25)
project(embedding LANGUAGES CXX)

find_package(kernelpipe CONFIG REQUIRED)
add_executable(smooth smooth.cpp)
target_compile_features(smooth PRIVATE cxx_std_20)
target_link_libraries(smooth PRIVATE kernelpipe::host)
