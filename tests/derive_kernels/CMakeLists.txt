foreach(name calls maps patterns random)
  target_sources(test_derive_kernels_${name} PRIVATE launch.c)
endforeach()
