cmake_minimum_required(VERSION 3.25)
project(negate LANGUAGES C)

find_package(kernelpipe CONFIG REQUIRED)
kernelpipe_add_plugin(negate SOURCES negate.c)
