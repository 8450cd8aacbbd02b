sluice_layer(server)
target_compile_definitions(sluice_server PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sluice_server
  PUBLIC sluice_engine
  PRIVATE CLI11::CLI11 CURL::libcurl httplib::httplib OpenSSL::Crypto)
