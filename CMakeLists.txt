cmake_minimum_required(VERSION 3.20)
project(rafter VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(RAFTER_TESTS "Build the tests" ON)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -ffp-contract=off)
add_compile_definitions(_GNU_SOURCE)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG)
find_library(CSV_LIBRARY csv)

# Files under a kernels/ folder are device code. src/emit/kernels/cuda.cu is embedded as the string
# rf_source_emit_cuda.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB embedded CONFIGURE_DEPENDS src/*/kernels/*)
list(FILTER sources EXCLUDE REGEX "/src/[a-z]+/kernels/")
foreach(input ${embedded})
  string(REGEX REPLACE ".*/src/([a-z]+)/kernels/([a-z_0-9]+)\\..*" "rf_source_\\1_\\2" name ${input})
  add_custom_command(
    OUTPUT embedded/${name}.c DEPENDS ${input} cmake/embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DNAME=${name} -DOUTPUT=embedded/${name}.c
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  list(APPEND sources embedded/${name}.c)
endforeach()

# With its insides in view, for unit tests.
add_library(rafter_internal STATIC ${sources})
set_target_properties(rafter_internal PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(rafter_internal PUBLIC include src)
target_link_libraries(rafter_internal PUBLIC Threads::Threads ZLIB::ZLIB m ${CMAKE_DL_LIBS})
if(PNG_FOUND)
  target_compile_definitions(rafter_internal PRIVATE RF_HAVE_PNG)
  target_link_libraries(rafter_internal PUBLIC PNG::PNG)
endif()
if(CSV_LIBRARY)
  target_compile_definitions(rafter_internal PRIVATE RF_HAVE_CSV)
  target_link_libraries(rafter_internal PUBLIC ${CSV_LIBRARY})
endif()

if(RAFTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
