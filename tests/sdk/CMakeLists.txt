# No include path of ours: the frozen plugin sees only its own copy of the header.
add_library(frozen_1_0 MODULE frozen_1_0/plugin.c)
target_include_directories(frozen_1_0 SYSTEM PRIVATE ${KERNELPIPE_DLPACK_DIR})
set_target_properties(frozen_1_0 PROPERTIES
  C_STANDARD 99 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test_plugins/frozen)
add_dependencies(test_sdk frozen_1_0 kernelpipe kernelpipe_plugins)

# Never built here, but known to the linter and to editors.
add_library(template_suite OBJECT EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/core/sdk/template/tests/test_my_plugin.cpp)
target_link_libraries(template_suite PRIVATE kernelpipe::testing Catch2::Catch2)
target_compile_definitions(template_suite PRIVATE KP_SOURCE_DIR="" KP_PLUGIN_FILE="")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  find_program(KERNELPIPE_OTHER_COMPILER NAMES clang++)
else()
  find_program(KERNELPIPE_OTHER_COMPILER NAMES g++)
endif()
target_link_libraries(test_sdk PRIVATE kernelpipe::testing)
target_compile_definitions(test_sdk PRIVATE
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" CMAKE_PROGRAM="${CMAKE_COMMAND}"
  CPACK_PROGRAM="${CMAKE_CPACK_COMMAND}" CTEST_PROGRAM="${CMAKE_CTEST_COMMAND}"
  OWN_COMPILER="${CMAKE_CXX_COMPILER}"
  OTHER_COMPILER="$<$<BOOL:${KERNELPIPE_OTHER_COMPILER}>:${KERNELPIPE_OTHER_COMPILER}>")
