add_executable(cuprobed
  answers.c child.c clients.c keeper.c launches.c listener.c log.c loop.c main.c once.c p2p.c
  round.c server.c service.c stamp.c systemd.c)
target_link_libraries(cuprobed PRIVATE host PkgConfig::LIBUV)
install(TARGETS cuprobed)
