# What `cmake --install` and the wheel hold. The components are "command" and "library".
include(GNUInstallDirs)

if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DATADIR ${SKBUILD_DATA_DIR}/share)
  set(CMAKE_INSTALL_MANDIR ${CMAKE_INSTALL_DATADIR}/man)
  set(CMAKE_INSTALL_DOCDIR ${SKBUILD_METADATA_DIR})
  # A wheel cannot hold the links of a versioned library.
  set_property(TARGET gpufacts_c PROPERTY VERSION)
  set_property(TARGET gpufacts_c PROPERTY SOVERSION)
  install(TARGETS gpufacts_c LIBRARY DESTINATION gpufacts COMPONENT library)
else()
  include(${CMAKE_CURRENT_LIST_DIR}/install_libraries.cmake)
endif()

if(GPUFACTS_COMMAND)
  include(${CMAKE_CURRENT_LIST_DIR}/install_command.cmake)
endif()
