target_sources(test_passes_random PRIVATE ../support/random_ir.c)
target_sources(test_passes_interpret PRIVATE ../support/random_ir.c)
