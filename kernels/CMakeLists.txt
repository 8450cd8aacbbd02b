add_library(sluice_kernels STATIC format.cpp kernels.cpp reference.cpp reference_attention.cpp)
# In every build type: the register tiles exist only once their loops are unrolled and inlined.
target_compile_options(sluice_kernels PRIVATE -O3)

target_sources(sluice_kernels PRIVATE quantize/quantize.cpp quantize/search.cpp)
# These let a comparison and a choice become one instruction. Wide vectors are passed only within the file.
set_source_files_properties(quantize/search.cpp PROPERTIES COMPILE_OPTIONS
  "-ffinite-math-only;-fno-signed-zeros;-Wno-psabi")

# Only these files may use more than the baseline instruction set. kernels.cpp chooses at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(sluice_kernels PRIVATE x86/avx2.cpp x86/avx512.cpp)
  set(avx2 -mavx2 -mfma -mf16c -mtune=haswell)
  set_source_files_properties(x86/avx2.cpp PROPERTIES COMPILE_OPTIONS "${avx2}")
  set_source_files_properties(x86/avx512.cpp PROPERTIES COMPILE_OPTIONS
    "${avx2};-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mavx512vnni")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  target_sources(sluice_kernels PRIVATE arm/dotprod.cpp arm/i8mm.cpp)
  # GCC would start so many loads early that the tiles' registers spill.
  target_compile_options(sluice_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  set_source_files_properties(arm/dotprod.cpp PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod)
  set_source_files_properties(arm/i8mm.cpp PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+i8mm)
endif()
