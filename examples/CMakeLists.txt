file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE rafter::rafter)
endforeach()

if(NVCC AND NOT RAFTER_SANITIZE)
  # Not part of the default build, since nvcc refuses host compilers that are newer than itself.
  add_custom_command(
    OUTPUT own_cuda DEPENDS own_cuda.cu rafter VERBATIM
    COMMAND ${NVCC} -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/own_cuda.cu -o own_cuda
            ${NVCC_LINK_RAFTER})
  add_custom_target(example_own_cuda DEPENDS own_cuda)
endif()
