cmake_minimum_required(VERSION 3.22)
project(sluice VERSION 0.1.0 LANGUAGES CXX)

option(SLUICE_TESTS "Build the unit tests" ON)

include(.devops/compiler.cmake)
include(.devops/dependencies.cmake)

add_subdirectory(kernels)
add_subdirectory(backends)
add_subdirectory(engine)
add_subdirectory(server)
if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
