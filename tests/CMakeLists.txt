find_library(CMOCKA_LIBRARY cmocka REQUIRED)

# Each tests/*/test_*.c is one cmocka program.
file(GLOB programs CONFIGURE_DEPENDS */test_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} rafter_internal ${CMOCKA_LIBRARY})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
