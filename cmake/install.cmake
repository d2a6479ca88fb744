# `cmake --install` and CPack. The tree refers to nothing outside itself but the C library and the
# GPU's driver, so it can be moved. Components: `main`, and `cuda_libraries` (NVRTC and cuBLAS).
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(include_folder include)
set(shared_folder share/kernelpipe)
set(package_folder lib/cmake/kernelpipe)
set(plugin_folder lib/kernelpipe/plugins)
set(runtime_folder lib/kernelpipe/runtime)

# ---- The program and its plugins ----
get_target_property(plugins kernelpipe_plugins MANUALLY_ADDED_DEPENDENCIES)
if(NOT plugins)
  set(plugins)
endif()
install(TARGETS kernelpipe EXPORT kernelpipe DESTINATION bin)
install(TARGETS kernelpipe_host EXPORT kernelpipe DESTINATION lib)
install(TARGETS ${plugins} DESTINATION ${plugin_folder})
# MPI is not bundled: it must be the one whose mpirun starts the program.
install(DIRECTORY core/ranks/mpi DESTINATION ${shared_folder})
if(TARGET kernelpipe_mpi)
  install(TARGETS kernelpipe_mpi DESTINATION lib/kernelpipe)
endif()

# Where libraries are looked for, from the top of the tree. A wheel lies beside NVIDIA's own, and
# perhaps within a conda environment.
set(library_folders ${runtime_folder})
if(SKBUILD)
  list(APPEND library_folders lib ../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib ../../..)
endif()

# An RPATH, unlike a RUNPATH, also serves the libraries that the bundled libraries need. Setting it
# again after installing drops the folders that a compiler such as conda's adds on its own.
function(find_runtime_from target folder top)
  list(TRANSFORM library_folders PREPEND $ORIGIN/${top}/ OUTPUT_VARIABLE rpath)
  set(folders ${rpath} ${CUDAToolkit_LIBRARY_DIR})
  # CMake would otherwise pad the built file's RPATH with empty entries: the working directory.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${folders}"
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  list(JOIN rpath : rpath)
  install(CODE "file(RPATH_SET NEW_RPATH [[${rpath}]]
    FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}/$<TARGET_FILE_NAME:${target}>\")")
endfunction()

find_runtime_from(kernelpipe bin ..)
find_runtime_from(kernelpipe_host lib ..)
set(binaries $<TARGET_FILE:kernelpipe> $<TARGET_FILE:kernelpipe_host>)
foreach(plugin IN LISTS plugins)
  find_runtime_from(${plugin} ${plugin_folder} ../../..)
  list(APPEND binaries $<TARGET_FILE:${plugin}>)
endforeach()
if(SKBUILD)
  install(TARGETS _native DESTINATION .)
  find_runtime_from(_native . .)
endif()

# ---- The libraries that they link, or load on first use ----
function(install_runtime component binaries loaded)
  install(CODE "
    include([[${PROJECT_SOURCE_DIR}/cmake/install_runtime.cmake]])
    kernelpipe_bundle(${runtime_folder} [[${binaries}]] [[${loaded}]])" COMPONENT ${component})
endfunction()

find_library(KERNELPIPE_OPENBLAS NAMES libopenblas.so.0)
set(loaded)
if(KERNELPIPE_OPENBLAS)
  set(loaded ${KERNELPIPE_OPENBLAS})
endif()
install_runtime(main "${binaries}" "${loaded}")

if(SKBUILD)
  find_program(KERNELPIPE_PATCHELF patchelf REQUIRED)
  install(CODE "kernelpipe_make_private(${runtime_folder} [[${KERNELPIPE_PATCHELF}]])")
endif()

if(KERNELPIPE_CUDA)
  set(major ${CUDAToolkit_VERSION_MAJOR})
  cmake_path(GET CUDA_nvrtc_LIBRARY PARENT_PATH toolkit)
  set(loaded libnvrtc.so.${major} libnvrtc-builtins.so.${major}.${CUDAToolkit_VERSION_MINOR}
             libcublas.so.${major})
  list(TRANSFORM loaded PREPEND ${toolkit}/)
  install_runtime(cuda_libraries "" "${loaded}")
endif()

# ---- The SDK, examples and documents ----
install(DIRECTORY core/sdk/include/ core/api/include/ DESTINATION ${include_folder})
install(DIRECTORY core/sdk/cmake core/sdk/emulator core/sdk/testing DESTINATION ${shared_folder})
# In a folder of ours, so that it replaces nobody's own copy.
install(FILES ${KERNELPIPE_DLPACK_DIR}/dlpack/dlpack.h DESTINATION ${shared_folder}/dlpack/dlpack)
target_include_directories(kernelpipe_sdk INTERFACE
  $<INSTALL_INTERFACE:${include_folder}> $<INSTALL_INTERFACE:${shared_folder}/dlpack>)
target_include_directories(kernelpipe_testing INTERFACE $<INSTALL_INTERFACE:${shared_folder}/testing>)
install(TARGETS kernelpipe_sdk kernelpipe_testing EXPORT kernelpipe)
install(EXPORT kernelpipe NAMESPACE kernelpipe:: FILE kernelpipeTargets.cmake
        DESTINATION ${package_folder})

set(package ${PROJECT_BINARY_DIR}/package)
configure_package_config_file(cmake/kernelpipeConfig.cmake.in ${package}/kernelpipeConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS include_folder shared_folder
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(${package}/kernelpipeConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${package}/ DESTINATION ${package_folder})

# The build tree is a package too, which leads to the checkout's own SDK.
block()
  set(here ${PROJECT_BINARY_DIR}/${package_folder})
  set(PACKAGE_include_folder ${PROJECT_SOURCE_DIR}/core/sdk/include)
  set(PACKAGE_shared_folder ${PROJECT_SOURCE_DIR}/core/sdk)
  export(EXPORT kernelpipe NAMESPACE kernelpipe:: FILE ${here}/kernelpipeTargets.cmake)
  configure_file(cmake/kernelpipeConfig.cmake.in ${here}/kernelpipeConfig.cmake @ONLY)
  configure_file(${package}/kernelpipeConfigVersion.cmake ${here}/ COPYONLY)
endblock()

install(DIRECTORY pipelines examples docs DESTINATION ${shared_folder} OPTIONAL)
install(FILES README.md LICENSE DESTINATION ${shared_folder} OPTIONAL)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME kernelpipe-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
if(KERNELPIPE_CUDA AND NOT KERNELPIPE_CUDA_ARCHITECTURES MATCHES "80.*86.*89.*90.*100.*120")
  file(CONFIGURE OUTPUT few_architectures.cmake CONTENT [[
message(WARNING "This build is for @KERNELPIPE_CUDA_ARCHITECTURES@. Other GPUs must compile its PTX, "
  "which fails on a driver older than the toolkit. scripts/package builds for them all.")
]] @ONLY)
  set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_BINARY_DIR}/few_architectures.cmake)
endif()
include(CPack)
