add_library(fault_trials STATIC EXCLUDE_FROM_ALL scenarios.c trial.c)
target_link_libraries(fault_trials PUBLIC test_support)
foreach(program chains exhaustion machine memory saves threads)
  target_link_libraries(test_faults_${program} PRIVATE fault_trials)
endforeach()

# As built for a sanitizer, node.c keeps no spares: each node is an allocation.
add_library(unpooled_nodes OBJECT ${PROJECT_SOURCE_DIR}/src/graph/node.c)
target_link_libraries(unpooled_nodes PRIVATE rafter_internal)
target_compile_definitions(unpooled_nodes PRIVATE __SANITIZE_ADDRESS__=1)
foreach(program test_faults_chains test_faults_memory)
  target_sources(${program} PRIVATE allocations.c $<TARGET_OBJECTS:unpooled_nodes>)
  target_link_options(${program} PRIVATE LINKER:--wrap=rf_handle_new)
endforeach()

target_link_options(test_faults_machine PRIVATE LINKER:--wrap=dlopen,--wrap=write)
target_link_options(test_faults_saves PRIVATE LINKER:--wrap=write,--wrap=fsync,--wrap=rename
                    LINKER:--wrap=rf_name_file,--wrap=rf_nameless_file_in)

if(standin IN_LIST devices)
  # Each kernel takes the stand-in a second to compile, so it gets a sample.
  add_test_on(standin faults/memory@standin $<TARGET_FILE:test_faults_memory>
              *_arrays *_streams *_dlpack again_ranks again_call again_launch again_gradients again_products
              again_transforms again_npy *_training)
  add_test_on(standin faults/exhaustion@standin
              env STANDIN_MEMORY_MB=32 $<TARGET_FILE:test_faults_exhaustion> arrays_*)
endif()
if(gpu IN_LIST devices)
  add_test_on(gpu faults/memory@gpu $<TARGET_FILE:test_faults_memory> again_products again_transforms)
  foreach(name exhaustion level threads)
    add_test_on(gpu faults/${name}@gpu $<TARGET_FILE:test_faults_${name}>)
  endforeach()
  set_property(TEST faults/exhaustion@gpu PROPERTY RUN_SERIAL ON)
endif()

add_custom_target(fault_tests DEPENDS test_faults_chains test_faults_exhaustion test_faults_level
                                      test_faults_machine test_faults_memory test_faults_threads)
if(standin IN_LIST devices)
  add_dependencies(fault_tests standin)
endif()
