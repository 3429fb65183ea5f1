add_executable(dist_placed placed.c)
target_link_libraries(dist_placed PRIVATE rafter::rafter)

# `make test` runs each test here as one rank, with no launcher. These run them under Open MPI, as
# dist/NAME@DEVICE-RANKS, with the label mpi, or gpu-mpi where all the ranks share the GPU.
find_package(MPI QUIET COMPONENTS C)
execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE launcher ERROR_QUIET)
if(NOT MPI_C_FOUND OR NOT launcher MATCHES "Open ?(MPI|RTE)" OR CMAKE_CROSSCOMPILING)
  add_skipped_test(mpi "Open MPI is missing (Debian: libopenmpi-dev)")
  return()
endif()

# There may be more ranks than cores, and no network.
list(APPEND environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
     OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
     OMPI_MCA_btl_vader_single_copy_mechanism=none)

function(add_test_with_ranks device ranks name)
  set(test dist/${name}@${device}-${ranks})
  # Launchers that start together would otherwise race to make the same folder.
  set(session ${CMAKE_CURRENT_BINARY_DIR}/${name}-${device}-${ranks})
  file(MAKE_DIRECTORY ${session})
  add_test_on(${device} ${test} ${MPIEXEC_EXECUTABLE} --oversubscribe --bind-to none
              --mca orte_tmpdir_base ${session} -n ${ranks} ${ARGN})
  set_tests_properties(${test} PROPERTIES LABELS mpi TIMEOUT 300 PROCESSORS 2)
  if(device STREQUAL gpu)
    set_tests_properties(${test} PROPERTIES LABELS gpu-mpi)
  endif()
endfunction()

foreach(name own_communicator huge)
  add_executable(dist_${name} ${name}.c)
  target_link_libraries(dist_${name} PRIVATE test_support)
endforeach()
target_link_libraries(dist_own_communicator PRIVATE MPI::MPI_C)

# Each new kernel for the CPU or the stand-in takes long to compile, so `check` has the sweeps.
set(runs_collectives check-1 check-2 check-3 check-4 cpu-3 standin-2 gpu-1 gpu-2 gpu-3 gpu-4)
set(runs_sharded check-2 check-3 check-4 gpu-1 gpu-3)
set(runs_programs cpu-2 cpu-3 cpu-4 check-3 gpu-1 gpu-2 gpu-3 gpu-4)
set(runs_errors check-2 cpu-3 check-4 gpu-2)
set(runs_own_communicator cpu-4 gpu-4)
set(runs_huge cpu-2 gpu-1)
foreach(name collectives sharded programs errors own_communicator huge)
  set(target test_dist_${name})
  if(TARGET dist_${name})
    set(target dist_${name})
  endif()
  foreach(run ${runs_${name}})
    string(REGEX MATCH "^(.+)-(.+)$" _ ${run})
    if(CMAKE_MATCH_1 IN_LIST devices)
      add_test_with_ranks(${CMAKE_MATCH_1} ${CMAKE_MATCH_2} ${name} $<TARGET_FILE:${target}>)
    endif()
  endforeach()
endforeach()
add_test_with_ranks(cpu 3 heat_example $<TARGET_FILE:example_mpi_heat>)
add_test_with_ranks(cpu 3 training_example $<TARGET_FILE:example_mpi_training>)

if(NOT APPLE)
  add_executable(dist_faults faults.c ../faults/allocations.c $<TARGET_OBJECTS:unpooled_nodes>)
  target_link_libraries(dist_faults PRIVATE fault_trials MPI::MPI_C)
  target_link_options(dist_faults PRIVATE LINKER:--wrap=rf_handle_new)
  add_test_with_ranks(check 2 faults $<TARGET_FILE:dist_faults>)
endif()

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDA_INCLUDE_DIR})
if(standin IN_LIST devices AND NCCL_INCLUDE_DIR)
  add_library(standin_nccl SHARED standin_nccl.c)
  set_target_properties(standin_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2)
  target_include_directories(standin_nccl SYSTEM PRIVATE ${CUDA_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
  target_link_libraries(standin_nccl PRIVATE standin_cuda MPI::MPI_C)
  add_test_with_ranks(standin 2 collectives_by_nccl env STANDIN_GPUS=2 RAFTER_WITHOUT=
                      LD_PRELOAD=$<TARGET_FILE:standin_nccl> $<TARGET_FILE:test_dist_collectives>)
else()
  add_skipped_test(mpi-nccl "the stand-in for NCCL needs that for CUDA, and nccl.h")
endif()
