# A plugin from frozen_1_0/, which sees no headers of ours but those in `headers`.
function(add_frozen_plugin name source headers)
  add_library(${name} MODULE frozen_1_0/${source})
  target_include_directories(${name} SYSTEM PRIVATE ${KERNELPIPE_DLPACK_DIR} ${headers})
  set_target_properties(${name} PROPERTIES
    C_STANDARD 99 CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test_plugins/frozen)
  if(KERNELPIPE_CUDA)
    target_compile_definitions(${name} PRIVATE WITH_CUDA)
    target_link_libraries(${name} PRIVATE CUDA::cudart)
  endif()
  add_dependencies(test_sdk ${name})
endfunction()

add_frozen_plugin(frozen_1_0 plugin.c frozen_1_0)
add_frozen_plugin(frozen_extensions extensions.c frozen_1_0)
add_frozen_plugin(frozen_wrapper wrapped.cpp frozen_1_0)
add_frozen_plugin(frozen_source wrapped.cpp ${PROJECT_SOURCE_DIR}/core/sdk/include)
add_dependencies(test_sdk kernelpipe_host)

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
