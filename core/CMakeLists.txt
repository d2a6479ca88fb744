# One internal library lies under the command line, the C library and the tests.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu)
set(cli_sources ${sources})
list(FILTER cli_sources INCLUDE REGEX "^cli/")
set(c_sources ${sources})
list(FILTER c_sources INCLUDE REGEX "^api/c/")
list(FILTER sources EXCLUDE REGEX "^(cli|sdk|api/c)/")
if(KERNELPIPE_CUDA)
  list(FILTER sources EXCLUDE REGEX "^device/no_cuda\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "^device/cuda/")
endif()

add_library(kernelpipe_core STATIC ${sources})
target_include_directories(kernelpipe_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(kernelpipe_core PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(kernelpipe_core
  PUBLIC kernelpipe::sdk fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE Boost::headers Boost::context Iconv::Iconv GIF::GIF PkgConfig::libzip PNG::PNG
          Threads::Threads yaml-cpp::yaml-cpp)
if(KERNELPIPE_CUDA)
  target_link_libraries(kernelpipe_core PRIVATE CUDA::cudart)
endif()

# Random inputs are the same on every device only if no compiler fuses their arithmetic.
target_compile_options(kernelpipe_core PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off> $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)

add_executable(kernelpipe ${cli_sources})
target_compile_definitions(kernelpipe PRIVATE KERNELPIPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernelpipe PRIVATE kernelpipe_core CLI11::CLI11)
target_link_options(kernelpipe PRIVATE LINKER:--export-dynamic-symbol=kp_host_of_program)
set_target_properties(kernelpipe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(kernelpipe_host SHARED ${c_sources})
add_library(kernelpipe::host ALIAS kernelpipe_host)
target_include_directories(kernelpipe_host PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api/include>)
target_link_libraries(kernelpipe_host PUBLIC kernelpipe::sdk PRIVATE kernelpipe_core)
target_link_options(kernelpipe_host PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/c/exports.map)
set_target_properties(kernelpipe_host PROPERTIES OUTPUT_NAME kernelpipe EXPORT_NAME host
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# It tries a plugin in the command before it loads it.
add_dependencies(kernelpipe_host kernelpipe)

# A wheel's users have MPIs of their own, and build the transport from its installed source.
if(NOT SKBUILD)
  find_package(MPI COMPONENTS C)
endif()
if(MPI_C_FOUND)
  add_library(kernelpipe_mpi MODULE ranks/mpi/transport.c)
  target_link_libraries(kernelpipe_mpi PRIVATE MPI::MPI_C)
  set_target_properties(kernelpipe_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kernelpipe)
  add_dependencies(kernelpipe kernelpipe_mpi)
endif()

kernelpipe_precompile(kernelpipe_core)
kernelpipe_precompile(kernelpipe)
kernelpipe_merge_folders(kernelpipe_core)
kernelpipe_merge_folders(kernelpipe)
kernelpipe_merge_folders(kernelpipe_host)
