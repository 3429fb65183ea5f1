foreach(name operations vectors lanes)
  target_sources(test_emit_${name} PRIVATE trial.c)
endforeach()
target_sources(test_emit_lanes PRIVATE ../support/random_ir.c)
