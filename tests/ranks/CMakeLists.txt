target_sources(test_ranks PRIVATE ../programs/random_loop.cpp ../programs/random_pipeline.cpp)
if(TARGET kernelpipe_mpi)
  set_source_files_properties(launch.cpp TARGET_DIRECTORY test_ranks PROPERTIES
    COMPILE_DEFINITIONS KP_MPIRUN="${MPIEXEC_EXECUTABLE}" SKIP_UNITY_BUILD_INCLUSION ON)
endif()
target_sources(test_ranks PRIVATE launch.cpp)

kernelpipe_add_plugin(ranks_outsider SOURCES outsider.cpp)
set_target_properties(ranks_outsider PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/ranks_plugins)
add_dependencies(test_ranks kernelpipe kernelpipe_plugins ranks_outsider)
