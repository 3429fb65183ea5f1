target_sources(test_threads_accesses PRIVATE harness.c)
target_sources(test_threads_blocks PRIVATE harness.c)
target_sources(test_threads_grids PRIVATE harness.c)
target_sources(test_threads_random PRIVATE harness.c ../support/random_ir.c)
