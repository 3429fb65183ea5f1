foreach(name grids blocks)
  target_sources(test_threads_${name} PRIVATE harness.c ../support/random_ir.c)
endforeach()
