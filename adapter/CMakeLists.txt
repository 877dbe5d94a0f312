# Makes one library of a folder. It may include only the folders that it USES and theirs, all of
# which stand above it in this file. A PURE one does no I/O, and uses only others that are.
function(adapter_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg PURE "" "USES;PUBLIC;PRIVATE")
  string(REPLACE "/" "_" name ${folder})
  file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
       ${folder}/*.cc ${folder}/*.h)
  list(TRANSFORM files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  list(TRANSFORM files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  foreach(used IN LISTS arg_USES)
    get_target_property(theirs ${used} FOLDERS)
    get_target_property(pure ${used} PURE)
    if(arg_PURE AND NOT pure)
      message(FATAL_ERROR "${folder} does no I/O, so it may not use ${used}")
    endif()
    list(APPEND folders ${theirs})
  endforeach()
  list(REMOVE_DUPLICATES folders)

  set(script ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake)
  add_custom_command(
    OUTPUT ${name}.checked DEPENDS ${files} ${script} COMMENT "Checking the includes of ${folder}/"
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" "-DFOLDERS=${folders}" -DPURE=${arg_PURE} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked VERBATIM)
  add_library(${name} STATIC ${files} ${name}.checked)
  set_target_properties(${name} PROPERTIES FOLDERS "${folders}" PURE ${arg_PURE})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor
                    -fstack-protector-strong)
add_compile_definitions(ZLIB_CONST)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${USAGE_ADAPTER_WERROR})

adapter_library(base PURE PUBLIC absl::cleanup absl::cord absl::inlined_vector absl::statusor absl::strings absl::time
                fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
                PRIVATE Boost::json ${CSV_LIBRARY})
adapter_library(model PURE USES base)
adapter_library(snapshots PURE USES model)
adapter_library(query PURE USES snapshots)
adapter_library(hpa PURE USES query)
adapter_library(simulate PURE USES hpa)

adapter_library(os USES base)
adapter_library(telemetry USES os PRIVATE spdlog::spdlog PkgConfig::prometheus)
adapter_library(config USES os model PRIVATE PkgConfig::yaml)
adapter_library(tls USES telemetry PUBLIC OpenSSL::SSL)
adapter_library(http/client USES os PRIVATE CURL::libcurl PkgConfig::gssapi ZLIB::ZLIB)
adapter_library(http/server USES tls PRIVATE Boost::url)
adapter_library(google/auth USES http_client model tls PRIVATE cpp-jwt::cpp-jwt)
adapter_library(google/monitoring USES google_auth PUBLIC monitoring_proto)
adapter_library(kube/client USES http_client PRIVATE PkgConfig::yaml)
adapter_library(kube/watch USES kube_client hpa telemetry PUBLIC absl::btree)
adapter_library(kube/access USES kube_watch http_server)
adapter_library(kube/registration USES kube_client model tls)
adapter_library(sources/common USES config google_auth kube_client snapshots
                PRIVATE pugixml::pugixml)
adapter_library(sources/poller USES sources_common)
adapter_library(sources/cloud_monitoring USES sources_common google_monitoring)
adapter_library(sources/dcgm USES sources_common)
adapter_library(sources/prometheus USES sources_common)
adapter_library(sources/inference USES sources_common hpa)
adapter_library(sources/kueue USES sources_common kube_watch)
adapter_library(sources/yarn USES sources_common)
adapter_library(sources/gridengine USES sources_common PRIVATE pugixml::pugixml)
adapter_library(passthrough USES query sources_common google_monitoring)
adapter_library(router USES hpa passthrough)
adapter_library(on_call USES router kube_registration)
adapter_library(history USES config telemetry PRIVATE SQLite::SQLite3 ZLIB::ZLIB)
adapter_library(report USES history query PUBLIC absl::flat_hash_map PRIVATE ZLIB::ZLIB)
adapter_library(check USES config kube_registration kube_watch PRIVATE PkgConfig::yaml)
adapter_library(replay USES check report simulate)
adapter_library(api/ops USES http_server query PRIVATE ZLIB::ZLIB)
adapter_library(api/common USES router kube_access)
adapter_library(api/external_metrics USES api_common)
adapter_library(api/custom_metrics USES api_common)
adapter_library(api/keda USES http_server router PUBLIC keda_proto)
adapter_library(app USES api_custom_metrics api_external_metrics api_keda api_ops history
                on_call sources_poller sources_cloud_monitoring sources_dcgm
                sources_gridengine sources_inference sources_kueue sources_prometheus sources_yarn)
adapter_library(cli USES app replay PUBLIC CLI11::CLI11)
target_compile_definitions(app PRIVATE USAGE_ADAPTER_VERSION="${PROJECT_VERSION}")

# The report's page is compiled in, so that the program is one file.
file(READ report/page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.html)
file(CONFIGURE OUTPUT generated/report/page_template.h @ONLY
     CONTENT "inline constexpr const char* kPageTemplate = R\"html(@page@)html\";\n")
target_include_directories(report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated
                           ${MUSTACHE_INCLUDE_DIR} ${SIMDE_INCLUDE_DIR})

add_executable(usage-adapter main.cc)
target_link_libraries(usage-adapter PRIVATE cli)
target_link_options(usage-adapter PRIVATE LINKER:--as-needed LINKER:-z,relro,-z,now)
set_target_properties(usage-adapter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS usage-adapter)
