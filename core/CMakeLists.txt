# Everything but the command line is one internal library, which the tests link too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu)
set(cli_sources ${sources})
list(FILTER cli_sources INCLUDE REGEX "^cli/")
list(FILTER sources EXCLUDE REGEX "^(cli|sdk)/")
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
set_target_properties(kernelpipe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

kernelpipe_precompile(kernelpipe_core)
kernelpipe_precompile(kernelpipe)
kernelpipe_merge_folders(kernelpipe_core)
kernelpipe_merge_folders(kernelpipe)
