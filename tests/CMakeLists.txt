find_package(Catch2 CONFIG REQUIRED)

# Tests spend longer compiling than running.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC kernelpipe_core Catch2::Catch2)
kernelpipe_merge_folders(test_support)

# Every test_*.cpp in `folder` becomes one program, bin/test_NAME.
function(kernelpipe_add_suite folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/test_*.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_support)
  kernelpipe_merge_folders(test_${name})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # A suite that needs more, such as plugins of its own, says so in its CMakeLists.txt.
  if(EXISTS ${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endfunction()

file(GLOB test_files CONFIGURE_DEPENDS */test_*.cpp plugins/*/test_*.cpp)
list(TRANSFORM test_files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  # A plugin's tests go with it when its folder is deleted.
  if(folder MATCHES "/tests/(plugins/[^/]*)$")
    if(NOT EXISTS ${PROJECT_SOURCE_DIR}/${CMAKE_MATCH_1})
      continue()
    endif()
  endif()
  kernelpipe_add_suite(${folder})
endforeach()

# The longest suite starts first, so that the others run beside it.
set_tests_properties(sdk PROPERTIES COST 100)
