# CMake knows nvcc's flag for C++20 only from 3.25.2, and Debian 12 has 3.25.1.
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
endif()

# kernelpipe_add_plugin(NAME
#   SOURCES  plugin.cpp ...        always compiled
#   EMULATED naive.cu ...          compiled for the GPU where CUDA is enabled, and for the emulator
#   CUDA     tuned.cu launch.cpp   compiled only where CUDA is enabled
#   JIT      generated.cpp ...     always compiled, with KP_WITH_CUDA defined where CUDA is enabled
#   EMBED    kernel.cuh ...)       kept as text to compile at run time: kp::embedded_sources()
function(kernelpipe_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;EMULATED;CUDA;JIT;EMBED")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kernelpipe_add_plugin(${name}): put ${arg_UNPARSED_ARGUMENTS} after "
      "SOURCES, EMULATED, CUDA, JIT or EMBED")
  endif()
  add_library(${name} MODULE ${arg_SOURCES} ${arg_JIT})
  target_link_libraries(${name} PRIVATE kernelpipe::sdk)
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${name} PRIVATE cxx_std_20)
  endif()
  set_target_properties(${name} PROPERTIES
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON CXX_SCAN_FOR_MODULES OFF)
  if(arg_EMULATED)
    _kernelpipe_emulate(${name} ${arg_EMULATED})
  endif()

  if(CMAKE_CUDA_COMPILER_LOADED AND (arg_EMULATED OR arg_CUDA OR arg_JIT))
    find_package(CUDAToolkit REQUIRED)
    target_sources(${name} PRIVATE ${arg_EMULATED} ${arg_CUDA})
    target_link_libraries(${name} PRIVATE CUDA::cudart)
    set_target_properties(${name} PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
    set_property(SOURCE ${arg_JIT} APPEND PROPERTY COMPILE_DEFINITIONS KP_WITH_CUDA)
  endif()
  if(arg_EMBED)
    _kernelpipe_embed(${name} ${arg_EMBED})
  endif()
endfunction()

function(_kernelpipe_embed name)
  get_property(sdk GLOBAL PROPERTY KERNELPIPE_SDK_INCLUDE_DIR)
  set(names kernelpipe/scalar.hpp kernelpipe/arithmetic.hpp kernelpipe/boundary.hpp
            kernelpipe/random.hpp kernelpipe/rounding.hpp kernelpipe/kernel.hpp
            kernelpipe/tma.hpp)
  list(TRANSFORM names PREPEND ${sdk}/ OUTPUT_VARIABLE paths)
  foreach(file IN LISTS ARGN)
    list(APPEND names ${file})
    list(APPEND paths ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  endforeach()
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}_embedded.cpp)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernelpipe_embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${paths} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} "-Dnames=${names}" "-Dpaths=${paths}" -Doutput=${output} -P ${script})
  target_sources(${name} PRIVATE ${output})
endfunction()
