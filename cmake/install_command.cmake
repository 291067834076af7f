install(TARGETS gpufacts RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT command)

# The binary writes these itself. That waits for the installation, so that no ordinary build has to run it.
function(install_generated what folder name)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "\" \"" emulator)
  install(CODE "execute_process(COMMAND $<$<BOOL:${emulator}>:\"${emulator}\"> \"$<TARGET_FILE:gpufacts>\"
    generate ${what} OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)" COMPONENT command)
  install(FILES ${file} DESTINATION ${folder} COMPONENT command)
endfunction()

if(CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING)
  install_generated(man ${CMAKE_INSTALL_MANDIR}/man1 gpufacts.1)
  install_generated(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions gpufacts)
  install_generated(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions _gpufacts)
  install_generated(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d gpufacts.fish)
endif()

install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses COMPONENT command)
# The notices of what is linked in, where Debian keeps them. Boost, SQLite, zlib and GCC's runtime ask for none.
foreach(package libfmt-dev nlohmann-json3-dev libpugixml-dev libncurses-dev)
  string(REGEX REPLACE "^lib|3?-dev$" "" name ${package})
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses RENAME ${name}
    COMPONENT command OPTIONAL)
endforeach()
