kernelpipe_add_plugin(faulty SOURCES faulty.cpp CUDA faulty_flags.cu)
set_target_properties(faulty PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test_plugins/faulty)
add_dependencies(test_conformance faulty)
target_link_libraries(test_conformance PRIVATE kernelpipe::testing)
target_compile_definitions(test_conformance PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

kernelpipe_add_plugin(deceitful SOURCES deceitful.cpp)
set_target_properties(deceitful PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test_plugins/deceitful)
add_dependencies(test_conformance deceitful)
