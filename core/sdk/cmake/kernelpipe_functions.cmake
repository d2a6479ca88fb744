# All that find_package(kernelpipe) and FetchContent define besides targets.
include(${CMAKE_CURRENT_LIST_DIR}/kernelpipe_add_plugin.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/kernelpipe_add_tests.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/kernelpipe_emulate.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/kernelpipe_enable_cuda.cmake)
