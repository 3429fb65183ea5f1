# Every case on every device, instead of a sample: thousands of kernels for each that compiles.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
add_custom_target(exhaustive USES_TERMINAL VERBATIM
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
                  COMMAND ${CMAKE_COMMAND} -E env RAFTER_EXHAUSTIVE=1 ${CMAKE_CTEST_COMMAND}
                          -R ^ops/ -j ${cores} --timeout 7200 --output-on-failure)
add_dependencies(exhaustive rafter test_ops_c_library)
if(standin IN_LIST devices)
  add_dependencies(exhaustive standin)
endif()
