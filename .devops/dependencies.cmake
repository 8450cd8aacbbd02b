# Each library comes from the system if a new enough one is there, and otherwise from a pinned upstream
# commit. -DFETCHCONTENT_SOURCE_DIR_<NAME>=folder stands in for a download.

# OpenSSL and libcurl always come from the system, which keeps them patched and owns the trusted certificates.
find_package(OpenSSL REQUIRED)
find_package(CURL 7.66 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

include(FetchContent)

# sluice_fetch(name owner/repository commit [SETTING=value ...] [SOURCE_SUBDIR folder])
function(sluice_fetch name repository commit)
  cmake_parse_arguments(PARSE_ARGV 3 fetch "" SOURCE_SUBDIR "")
  message(NOTICE "${name} is missing or too old on this system: using ${repository} at ${commit}")
  foreach(setting IN LISTS fetch_UNPARSED_ARGUMENTS)
    string(REPLACE "=" ";" name_and_value ${setting})
    set(${name_and_value} CACHE INTERNAL "")
  endforeach()
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
  endif()
  FetchContent_Declare(${name}
    URL https://github.com/${repository}/archive/${commit}.tar.gz
    SOURCE_SUBDIR ./${fetch_SOURCE_SUBDIR})
  FetchContent_MakeAvailable(${name})
endfunction()

# spdlog is built against one fmt, so the two come from the same place.
find_package(fmt 9 QUIET)
if(fmt_FOUND)
  find_package(spdlog 1.10 QUIET)
else()
  sluice_fetch(fmt fmtlib/fmt a33701196adfad74917046096bf5a2aa0ab0bb50) # 9.1.0
endif()
if(NOT spdlog_FOUND)
  sluice_fetch(spdlog gabime/spdlog ad0e89cbfb4d0c1ce4d097e134eb7be67baebb36 SPDLOG_FMT_EXTERNAL=ON) # 1.11.0
endif()

find_package(nlohmann_json 3.11 QUIET)
if(NOT nlohmann_json_FOUND)
  sluice_fetch(json nlohmann/json 9cca280a4d0ccf0c08f47a99aa71d1b0e52f8d03) # 3.11.3
endif()

pkg_check_modules(PCRE2 QUIET IMPORTED_TARGET libpcre2-8)
if(NOT PCRE2_FOUND)
  sluice_fetch(pcre2 PCRE2Project/pcre2 52c08847921a324c804cabf2814549f50bce1265 # 10.42
    PCRE2_SUPPORT_JIT=ON PCRE2_BUILD_TESTS=OFF PCRE2_BUILD_PCRE2GREP=OFF)
  add_library(PkgConfig::PCRE2 ALIAS pcre2-8-static)
endif()

pkg_check_modules(UTF8PROC QUIET IMPORTED_TARGET libutf8proc)
if(NOT UTF8PROC_FOUND)
  sluice_fetch(utf8proc JuliaStrings/utf8proc 1cb28a66ca79a0845e99433fd1056257456cef8b) # 2.8.0
  add_library(PkgConfig::UTF8PROC ALIAS utf8proc)
endif()

if(SLUICE_TESTS)
  find_package(Catch2 QUIET)
  if(NOT Catch2_FOUND)
    sluice_fetch(catch2 catchorg/Catch2 182c910b4b63ff587a3440e08f84f70497e49a81) # 2.13.10
  endif()
endif()

# cpp-httplib is used as a plain header, since its CMake files ask for compression libraries that we do not
# need. Distributions move the definitions into a library, and their header will not do. setup.sh puts one in
# deps/httplib.
find_path(HTTPLIB_INCLUDE_DIR httplib.h HINTS ${PROJECT_BINARY_DIR}/deps/httplib/include)
set(httplib_folder ${HTTPLIB_INCLUDE_DIR})
if(EXISTS ${httplib_folder}/httplib.h)
  file(STRINGS ${httplib_folder}/httplib.h httplib_version REGEX "^#define CPPHTTPLIB_VERSION \"")
  file(STRINGS ${httplib_folder}/httplib.h httplib_definitions REGEX "^inline Server::Server")
  string(REGEX MATCH "[0-9.]+" httplib_version "${httplib_version}")
endif()
if(NOT httplib_definitions OR httplib_version VERSION_LESS 0.43)
  unset(HTTPLIB_INCLUDE_DIR CACHE)
  sluice_fetch(httplib yhirose/cpp-httplib d412e98c62ebd1df432a595b1a015e56dab05022 # 0.43.2
    SOURCE_SUBDIR header-only)
  FetchContent_GetProperties(httplib SOURCE_DIR httplib_folder)
endif()
add_library(httplib::httplib INTERFACE IMPORTED)
target_include_directories(httplib::httplib INTERFACE ${httplib_folder})
