include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpufacts)

set_target_properties(gpufacts_library PROPERTIES EXPORT_NAME gpufacts)
set_target_properties(gpufacts_c PROPERTIES EXPORT_NAME c)
install(TARGETS gpufacts_library gpufacts_c EXPORT gpufacts COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE COMPONENT library)

# The static library needs pugixml's archive. A private copy spares its users that package.
install(FILES ${PUGIXML_LIBRARY} DESTINATION ${CMAKE_INSTALL_LIBDIR}/gpufacts COMPONENT library)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY $<INSTALL_PREFIX> OUTPUT_VARIABLE library_folder)
target_link_libraries(gpufacts_library INTERFACE $<INSTALL_INTERFACE:${library_folder}/gpufacts/libpugixml.a>)

# The exported targets name nothing that must be found first, so they are the whole package file.
install(EXPORT gpufacts NAMESPACE gpufacts:: FILE gpufactsConfig.cmake DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(gpufactsConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gpufactsConfigVersion.cmake DESTINATION ${package_folder} COMPONENT library)

# Paths are relative to the file, since `cmake --install --prefix` chooses the prefix after it is written.
function(install_pkg_config name language libraries)
  file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/gpufacts.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
endfunction()
install_pkg_config(gpufacts C [[-L${libdir} -lgpufacts]])
install_pkg_config(gpufacts-cpp C++20 [[${libdir}/libgpufacts.a ${libdir}/gpufacts/libpugixml.a -pthread -ldl]])
