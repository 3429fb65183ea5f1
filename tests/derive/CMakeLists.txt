foreach(name operations random functions library)
  target_sources(test_derive_${name} PRIVATE scalar.c)
endforeach()
target_sources(test_derive_random PRIVATE ../support/random_ir.c)
