# The workloads behind `rafter bench`.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rafter_bench OBJECT ${sources})
target_include_directories(rafter_bench PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(rafter_command PRIVATE rafter_bench)
