# What `cmake --install` puts beside the program, and the Debian package that `cpack` makes.

# The chart, the manifests, the examples, the manual and the man page.
configure_file(install.cmake.in install.cmake.in @ONLY)
file(GENERATE OUTPUT install.cmake INPUT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake.in)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME usage-adapter)
install(PROGRAMS ../scripts/gridengine-dump.sh TYPE BIN RENAME usage-adapter-gridengine-dump)

# These lie outside any prefix, so only the package installs them.
set(package_only COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES debian/config.yaml DESTINATION /etc/usage-adapter ${package_only})
install(FILES debian/default DESTINATION /etc/default RENAME usage-adapter ${package_only})
install(FILES debian/usage-adapter.service DESTINATION /usr/lib/systemd/system ${package_only})
set(CPACK_INSTALL_CMAKE_PROJECTS
    ${PROJECT_BINARY_DIR} ${PROJECT_NAME} ALL /
    ${PROJECT_BINARY_DIR} ${PROJECT_NAME} debian /)

set(CPACK_GENERATOR DEB)
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/permissions.cmake)
set(CPACK_PACKAGE_CONTACT "Built from source" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU, YARN and Grid Engine usage as metrics and reports")
set(CPACK_PACKAGE_DESCRIPTION
    "Serves the usage of GPUs, queues and shares to Kubernetes autoscalers, keeps
its history, and reports on it. The systemd service runs without Kubernetes.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, ca-certificates, tzdata")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
