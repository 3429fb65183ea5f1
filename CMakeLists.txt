cmake_minimum_required(VERSION 3.21)
project(rafter VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Write plain C; it runs on the GPU, fused")

include(CMakeDependentOption)
option(RAFTER_COMMAND "Build the rafter command and the examples" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(RAFTER_TESTS "Build the tests, if cmocka is installed"
                       ${PROJECT_IS_TOP_LEVEL} RAFTER_COMMAND OFF)
option(RAFTER_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -ffp-contract=off)
add_compile_definitions(_GNU_SOURCE)
if(RAFTER_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(cmake/libraries.cmake)
include(cmake/install.cmake)

if(RAFTER_COMMAND)
  add_subdirectory(cli)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()

if(RAFTER_TESTS)
  find_library(CMOCKA_LIBRARY cmocka)
  find_path(CMOCKA_INCLUDE_DIR cmocka.h)
  if(CMOCKA_LIBRARY AND CMOCKA_INCLUDE_DIR)
    enable_testing()
    add_subdirectory(tests)
  else()
    message(STATUS "Not building the tests: cmocka is missing (Debian: libcmocka-dev)")
  endif()
endif()
