# One source, built once for each way in which a plugin can go wrong.
foreach(fault none wrong_abi entry_throws load_throws host_key)
  add_library(faulty_${fault} MODULE faulty_plugin.cpp)
  target_link_libraries(faulty_${fault} PRIVATE kernelpipe::sdk)
  target_compile_definitions(faulty_${fault} PRIVATE FAULT="${fault}")
  set_target_properties(faulty_${fault} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/faulty)
  add_dependencies(test_registry faulty_${fault})
endforeach()
