# Sets `result` to the flags with which `compiler`, GNU or Clang, reports every load and store.
function(_kernelpipe_emulator_checks compiler result)
  # Higher optimisation invents loads that the source does not make, and they would look like races.
  # With DWARF 5, binutils 2.40's addr2line names the wrong file.
  set(checks -O1 -gdwarf-4 -g1 -fno-strict-aliasing -fno-builtin-memcpy -fno-builtin-memmove
    -fno-builtin-memset -fsanitize=thread,alignment,signed-integer-overflow,integer-divide-by-zero
    -fsanitize-recover=all)
  if(compiler STREQUAL GNU)
    list(APPEND checks -fsanitize=bounds-strict -fno-tree-loop-im -Wno-tsan
      --param=tsan-instrument-func-entry-exit=0)
  else()
    list(APPEND checks -fsanitize=array-bounds -Wno-pass-failed)
  endif()
  set(${result} ${checks} PARENT_SCOPE)
endfunction()

# Adds to the plugin `name` a second copy of its .cu files, built by the host compiler with every
# load and store reported to the emulator.
function(_kernelpipe_emulate name)
  cmake_path(SET emulator NORMALIZE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../emulator)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}_emulated)
  set(sources)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE OUTPUT_VARIABLE path)
    _kernelpipe_refuse_launch_syntax(${path})
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE short)
    string(MAKE_C_IDENTIFIER ${short} stem)
    file(CONFIGURE OUTPUT ${folder}/${stem}.cpp
      CONTENT "#include <cuda_runtime.h>\n#include \"${short}\"\n")
    list(APPEND sources ${folder}/${stem}.cpp)
  endforeach()

  set(copy ${name}_emulated)
  add_library(${copy} OBJECT ${sources} ${emulator}/hooks.cpp)
  target_link_libraries(${copy} PRIVATE kernelpipe::sdk)
  target_compile_features(${copy} PRIVATE cxx_std_20)
  target_include_directories(${copy} BEFORE PRIVATE ${emulator})
  target_include_directories(${copy} PRIVATE
    ${CMAKE_CURRENT_SOURCE_DIR} $<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${copy} PRIVATE
    KP_EMULATOR $<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>)
  set_target_properties(${copy} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF CXX_SCAN_FOR_MODULES OFF)
  target_compile_options(${copy} PRIVATE
    -fno-sanitize=all -fno-lto -U_FORTIFY_SOURCE -Wno-unknown-pragmas
    $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)

  _kernelpipe_emulator_checks(${CMAKE_CXX_COMPILER_ID} checks)
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${checks}")
  set_source_files_properties(${emulator}/hooks.cpp PROPERTIES COMPILE_OPTIONS -O2)

  # The linker would merge this copy's kernels and inline functions with their namesakes from nvcc
  # and from plain files. So the copy is linked alone and made private, all but the two variables
  # through which its declarations join the plugin: kp::detail::declared() and kp::detail::host().
  set(object ${folder}/emulated.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${copy} $<TARGET_OBJECTS:${copy}>
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -o ${object} $<TARGET_OBJECTS:${copy}>
            -Wl,--force-group-allocation,--wrap=memcpy,--wrap=memmove,--wrap=memset
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=_Z*2kp6detail8declared*5specs
            --keep-global-symbol=_ZZN2kp6detail4hostEvE6loader ${object}
    COMMENT "Linking the emulator's copy of ${name}" COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${name} PRIVATE ${object})
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)  # it may have no other source
  endif()
endfunction()

# The two pieces of CUDA that a host compiler cannot imitate would fail obscurely.
function(_kernelpipe_refuse_launch_syntax path)
  file(STRINGS ${path} lines REGEX "^[^/\"]*(<<<|extern +__shared__)")
  if(lines)
    message(FATAL_ERROR "${path} is listed under EMULATED, so it must use kp::launch in place of "
      "<<<...>>> and kp::dynamic_shared<T>() in place of `extern __shared__`:\n${lines}")
  endif()
endfunction()
