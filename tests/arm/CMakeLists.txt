# The two lowest layers and their tests, run on emulated AArch64 CPUs. No library is built for AArch64:
# Debian's cross compiler finds the host's headers of fmt and Catch2 2, which are all that is needed.
cmake_minimum_required(VERSION 3.22)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(sluice_arm LANGUAGES CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include(${root}/.devops/compiler.cmake)
find_package(Threads REQUIRED)
add_library(fmt::fmt INTERFACE IMPORTED)
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
add_subdirectory(${root}/kernels kernels)
add_subdirectory(${root}/backends backends)

file(GLOB sources CONFIGURE_DEPENDS ${root}/tests/unit/backends/*.cpp)
add_executable(backends_tests ${sources} ${root}/tests/unit/support/main.cpp choice_test.cpp)
target_compile_options(backends_tests PRIVATE -O0)
target_link_libraries(backends_tests PRIVATE sluice_backends)

# on_cpu(QEMU's name for it, the kernels that it must be given)
function(on_cpu cpu kernels)
  add_test(NAME ${cpu}
    COMMAND qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu ${cpu} -E EXPECTED_KERNELS=${kernels} backends_tests)
endfunction()

enable_testing()
on_cpu(max i8mm)
on_cpu(neoverse-n1 dotprod)
on_cpu(cortex-a53 reference)
