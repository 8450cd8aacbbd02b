add_library(test_main OBJECT unit/support/main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2)
target_compile_options(test_main PUBLIC -O0)
target_compile_definitions(test_main PUBLIC SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One executable a folder of unit/, linked to the lowest layer that holds what it tests.
function(sluice_unit_tests folder layer)
  file(GLOB sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  if(sources)
    add_executable(${folder}_tests ${sources})
    target_link_libraries(${folder}_tests PRIVATE test_main sluice_${layer})
    add_test(NAME ${folder} COMMAND ${folder}_tests)
  endif()
endfunction()

sluice_unit_tests(backends backends)
sluice_unit_tests(files engine)
sluice_unit_tests(tokenizer engine)
sluice_unit_tests(grammar engine)
sluice_unit_tests(engine engine)
sluice_unit_tests(chat server)
sluice_unit_tests(server server)

# Renders templates for the tests in templates/, which would be slow with a server for each.
add_executable(render_template templates/render.cpp)
target_compile_options(render_template PRIVATE -O0)
target_link_libraries(render_template PRIVATE sluice_server)

# The same for the tests in schemas/.
add_executable(match_schema schemas/match.cpp)
target_compile_options(match_schema PRIVATE -O0)
target_link_libraries(match_schema PRIVATE sluice_engine)

# Unpacks weights for the tests in models/.
add_executable(unpack_weights models/unpack.cpp)
target_compile_options(unpack_weights PRIVATE -O0)
target_link_libraries(unpack_weights PRIVATE sluice_kernels)

add_executable(sampling_benchmark benchmarks/sampling.cpp)
target_link_libraries(sampling_benchmark PRIVATE sluice_engine)

add_executable(mask_benchmark EXCLUDE_FROM_ALL benchmarks/masks.cpp)
target_link_libraries(mask_benchmark PRIVATE sluice_engine)
