# Each test_NAME.c compares programs/NAME.c, as Rafter reads it, with the same file built by GCC.
find_program(GCC gcc REQUIRED)
file(GLOB headers programs/*.h)
file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
foreach(program ${programs})
  get_filename_component(name ${program} NAME_WE)
  add_custom_command(
    OUTPUT ${name}.so DEPENDS ${program} ${headers} VERBATIM
    COMMAND ${GCC} -O1 -Wall -fopenmp -fopenacc -foffload=disable -shared -fPIC -Wl,-Bsymbolic
            ${program} -o ${name}.so -lm)
  add_custom_target(openmp_${name} DEPENDS ${name}.so)
  add_dependencies(test_openmp_${name} openmp_${name})
  target_compile_definitions(test_openmp_${name} PRIVATE SOURCE="${program}"
                             LIBRARY="${CMAKE_CURRENT_BINARY_DIR}/${name}.so")
endforeach()
