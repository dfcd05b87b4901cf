# An outside project. With ANYWARP_GIT it fetches anywarp, and otherwise finds the installed package.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

if(ANYWARP_GIT)
  include(FetchContent)
  FetchContent_Declare(anywarp GIT_REPOSITORY ${ANYWARP_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(anywarp)
else()
  find_package(anywarp 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)
endif()

add_executable(outside ../../examples/01_add.cpp)
target_link_libraries(outside PRIVATE anywarp::anywarp anywarp::io anywarp::model)

if(TARGET anywarp::mpi OR DEFINED ENV{CI})
  add_executable(outside-mpi ranks.cpp)
  target_link_libraries(outside-mpi PRIVATE anywarp::mpi)
endif()
