# A user's project. It finds an installed Rafter, or builds the one in the folder FETCH_FROM.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

if(FETCH_FROM)
  include(FetchContent)
  FetchContent_Declare(rafter SOURCE_DIR ${FETCH_FROM})
  FetchContent_MakeAvailable(rafter)
else()
  find_package(rafter 0.1 REQUIRED)
endif()

add_executable(with_shared main.c)
target_link_libraries(with_shared rafter::rafter)
add_executable(with_static main.c)
target_link_libraries(with_static rafter::rafter_static)
