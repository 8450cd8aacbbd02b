cmake_minimum_required(VERSION 3.22)
project(sluice VERSION 0.1.0 LANGUAGES CXX)

option(SLUICE_TESTS "Build the unit tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The compiler may not fuse a multiply and an add on its own: it would do so in one instance of a
# kernel and not in another, and a row's bits would depend on the size of its batch.
add_compile_options(-Wall -Wextra -ffp-contract=off)
include_directories(${PROJECT_SOURCE_DIR})

include(.devops/dependencies.cmake)

# A layer is one folder and one library, and links only to the layer below it.
function(sluice_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(sluice_${name} STATIC ${sources})
endfunction()

add_subdirectory(kernels)
add_subdirectory(backends)
add_subdirectory(engine)
add_subdirectory(server)
if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
