sluice_layer(server)
target_compile_definitions(sluice_server PUBLIC SLUICE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sluice_server
  PUBLIC sluice_engine
  PRIVATE CURL::libcurl httplib::httplib OpenSSL::Crypto)

add_executable(sluice main.cpp)
target_link_libraries(sluice PRIVATE sluice_server)
