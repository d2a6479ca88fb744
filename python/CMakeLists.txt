# The package finds the library, the command and the plugins in its own folder. A wheel holds them
# there; in the build tree, python/kernelpipe has links to them.
set(needed)
if(KERNELPIPE_PYTHON STREQUAL "ON")
  set(needed REQUIRED)
endif()
find_package(Python 3.10 ${needed} COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 2.9 CONFIG QUIET ${needed})
endif()
if(NOT nanobind_FOUND)
  message(NOTICE "kernelpipe: the Python package is not built; it needs Python 3.10 with its headers, and nanobind")
  return()
endif()

nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  native/bindings.cpp native/functions.cpp native/module.cpp native/program.cpp native/shortcuts.cpp)
get_target_property(nanobind _native LINK_LIBRARIES)
list(FILTER nanobind INCLUDE REGEX ^nanobind)
target_compile_options(${nanobind} PRIVATE -w)  # its sources are not ours to hold to our warnings
target_link_libraries(_native PRIVATE kernelpipe::host)
target_compile_definitions(_native PRIVATE KERNELPIPE_VERSION="${PROJECT_VERSION}")
add_dependencies(_native kernelpipe_plugins)
kernelpipe_merge_folders(_native)

set(package ${PROJECT_BINARY_DIR}/python/kernelpipe)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS kernelpipe/*.*)
foreach(path IN LISTS modules ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

if(KERNELPIPE_TESTS)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider tests/python
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
