sluice_layer(engine)
target_link_libraries(sluice_engine
  PUBLIC sluice_backends nlohmann_json::nlohmann_json spdlog::spdlog PkgConfig::UTF8PROC
  PRIVATE OpenSSL::Crypto PkgConfig::PCRE2)
