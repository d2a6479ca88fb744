# Sets `result` to the flags with which `compiler`, GNU or Clang, reports every load and store.
function(_kernelpipe_emulator_checks compiler result)
  # Higher optimisation invents loads that the source does not make, and they would look like races.
  # Split structs and duplicated code would spoil the counters. CUDA's compilers take conversions in
  # braces, and names that a class redeclares, with a warning.
  # With DWARF 5, binutils 2.40's addr2line names the wrong file.
  set(checks -O1 -gdwarf-4 -g1 -fno-strict-aliasing -fno-builtin-memcpy -fno-builtin-memmove
    -fno-builtin-memset -fsanitize=thread,alignment,signed-integer-overflow,integer-divide-by-zero
    -fsanitize-recover=all)
  if(compiler STREQUAL GNU)
    list(APPEND checks -fsanitize=bounds-strict -fno-tree-loop-im -Wno-tsan -fpermissive
      -fno-tree-sra -fno-thread-jumps
      --param=tsan-instrument-func-entry-exit=0)
  else()
    list(APPEND checks -fsanitize=array-bounds -Wno-pass-failed -Wno-c++11-narrowing)
  endif()
  set(${result} ${checks} PARENT_SCOPE)
endfunction()

# The calls that hooks.cpp stands in for.
function(_kernelpipe_emulator_wraps result)
  set(${result} -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=malloc,--wrap=free,--wrap=__assert_fail PARENT_SCOPE)
endfunction()

function(_kernelpipe_emulated_objects target name emulator)
  add_library(${target} OBJECT ${ARGN})
  target_link_libraries(${target} PRIVATE kernelpipe::sdk)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} BEFORE PRIVATE ${emulator})
  target_include_directories(${target} PRIVATE
    ${CMAKE_CURRENT_SOURCE_DIR} $<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target} PRIVATE
    KP_EMULATOR $<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF CXX_SCAN_FOR_MODULES OFF)
  target_compile_options(${target} PRIVATE
    -fno-sanitize=all -fno-lto -U_FORTIFY_SOURCE -Wno-unknown-pragmas
    $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
endfunction()

# Adds to the plugin `name` a second copy of its .cu files, built by the host compiler with every
# load and store reported to the emulator.
function(_kernelpipe_emulate name)
  cmake_path(SET emulator NORMALIZE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../emulator)
  if(NOT TARGET kernelpipe_rewrite)
    add_executable(kernelpipe_rewrite ${emulator}/tools/rewrite.cpp)
    target_compile_features(kernelpipe_rewrite PRIVATE cxx_std_20)
    target_compile_options(kernelpipe_rewrite PRIVATE -O1)
  endif()
  _kernelpipe_emulator_checks(${CMAKE_CXX_COMPILER_ID} checks)

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}_emulated)
  set(sources)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE OUTPUT_VARIABLE path)
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE short)
    string(MAKE_C_IDENTIFIER ${short} stem)
    file(CONFIGURE OUTPUT ${folder}/${stem}.cpp
      CONTENT "#include <cuda_runtime.h>\n#include \"${short}\"\n")
    # Under -E, an "object" is the preprocessed text, and CMake still follows its headers.
    set(targets ${name}_${stem}_device ${name}_${stem}_host)
    set(texts)
    foreach(target IN LISTS targets)
      _kernelpipe_emulated_objects(${target} ${name} ${emulator} ${folder}/${stem}.cpp)
      target_compile_options(${target} PRIVATE ${checks} -w -E)
      set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "" EXPORT_COMPILE_COMMANDS OFF)
      list(APPEND texts $<TARGET_OBJECTS:${target}>)
    endforeach()
    target_compile_definitions(${name}_${stem}_device PRIVATE __CUDA_ARCH__=KP_EMULATOR_ARCH)
    set(rewritten ${folder}/${stem}_rewritten.cpp)
    add_custom_command(OUTPUT ${rewritten} DEPENDS kernelpipe_rewrite ${targets} ${texts} VERBATIM
      COMMAND kernelpipe_rewrite ${texts} ${rewritten} COMMENT "Rewriting ${short} for the emulator")
    list(APPEND sources ${rewritten})
  endforeach()

  set(copy ${name}_emulated)
  _kernelpipe_emulated_objects(${copy} ${name} ${emulator} ${sources} ${emulator}/hooks.cpp)
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${checks};-w;-undef")
  set_source_files_properties(${emulator}/hooks.cpp PROPERTIES COMPILE_OPTIONS -O2)
  _kernelpipe_emulator_wraps(wraps)

  # The linker would merge this copy's kernels and inline functions with their namesakes from nvcc
  # and from plain files. So the copy is linked alone and made private, all but the two variables
  # through which its declarations join the plugin: kp::detail::declared() and kp::detail::host().
  set(object ${folder}/emulated.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${copy} $<TARGET_OBJECTS:${copy}>
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -o ${object} $<TARGET_OBJECTS:${copy}>
            -Wl,--force-group-allocation ${wraps}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=_Z*2kp6detail8declared*5specs
            --keep-global-symbol=_ZZN2kp6detail4hostEvE6loader ${object}
    COMMENT "Linking the emulator's copy of ${name}" COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${name} PRIVATE ${object})
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)  # it may have no other source
  endif()
endfunction()
