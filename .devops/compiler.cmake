# How the source is compiled, both natively and for the emulated tests in tests/arm/.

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
# A plain `char` is otherwise unsigned on Arm, and text must be read the same everywhere.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  add_compile_options(-fsigned-char)
endif()
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source_root)
include_directories(${source_root})

# A layer is one folder and one library, and links only to the layer below it.
function(sluice_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(sluice_${name} STATIC ${sources})
endfunction()
