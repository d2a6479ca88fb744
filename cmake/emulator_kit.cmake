# Puts into the program what the emulator needs to compile at run time: the stand-in for
# CUDA's header with all that it includes, the hooks, and the compilers' flags.
block()
  set(sdk ${PROJECT_SOURCE_DIR}/core/sdk)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${sdk}/emulator ${sdk}/emulator/*)
  list(FILTER names EXCLUDE REGEX "^tools/|^kp_emulator/launch.hpp$")
  list(TRANSFORM names PREPEND ${sdk}/emulator/ OUTPUT_VARIABLE paths)
  foreach(name abi.h emulator_abi.h scalar.hpp detail/host.hpp)
    list(APPEND names kernelpipe/${name})
    list(APPEND paths ${sdk}/include/kernelpipe/${name})
  endforeach()
  list(APPEND names dlpack/dlpack.h)
  list(APPEND paths ${KERNELPIPE_DLPACK_DIR}/dlpack/dlpack.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})

  set(files)
  foreach(name path IN ZIP_LISTS names paths)
    file(READ ${path} text)
    string(APPEND files "{\"${name}\", R\"kp_kit(${text})kp_kit\"},\n")
  endforeach()
  _kernelpipe_emulator_checks(GNU gcc)
  _kernelpipe_emulator_checks(Clang clang)
  _kernelpipe_emulator_wraps(wraps)
  file(CONFIGURE OUTPUT generated/emulator_kit.cpp @ONLY CONTENT [[
#include "device/emulator/host_compiler.hpp"

kp::host::emulator::Kit kp::host::emulator::embedded_kit() {
  return {{@files@}, "@gcc@", "@clang@", "@wraps@"};
}
]])
endblock()
target_sources(kernelpipe_core PRIVATE ${PROJECT_BINARY_DIR}/generated/emulator_kit.cpp)
