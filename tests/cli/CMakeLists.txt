target_link_libraries(test_cli PRIVATE GIF::GIF)
