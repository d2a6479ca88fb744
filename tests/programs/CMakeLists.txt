target_sources(test_programs PRIVATE random_loop.cpp random_pipeline.cpp)

kernelpipe_add_plugin(fusion_outsider SOURCES outsider.cpp)
set_target_properties(fusion_outsider PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fusion_plugins)
add_dependencies(test_programs fusion_outsider)
