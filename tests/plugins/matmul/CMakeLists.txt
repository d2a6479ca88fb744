target_include_directories(test_matmul PRIVATE ${PROJECT_SOURCE_DIR}/plugins/matmul)
