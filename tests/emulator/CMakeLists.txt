kernelpipe_add_plugin(planted SOURCES planted.cpp EMULATED kernels.cu JIT compiled.cpp EMBED compiled.cuh)
set_target_properties(planted PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test_plugins/planted)
add_dependencies(test_emulator planted)
target_compile_definitions(test_emulator PRIVATE BUGS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/bugs.cuh")
target_compile_definitions(test_emulator PRIVATE PROGRAMS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/programs")
