target_compile_definitions(test_io PRIVATE KERNELPIPE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/files")
add_dependencies(test_io kernelpipe kernelpipe_plugins)
