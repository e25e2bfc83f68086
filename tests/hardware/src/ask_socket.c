/* Sends one line to a Unix socket and prints the reply, for machines that have no nc. */
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (argc != 3 || strlen(argv[1]) >= sizeof address.sun_path) {
        fputs("usage: ask-socket SOCKET REQUEST\n", stderr);
        return 2;
    }
    memcpy(address.sun_path, argv[1], strlen(argv[1]));

    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        dprintf(fd, "%s\n", argv[2]) < 0) {
        perror(argv[1]);
        return 1;
    }

    char reply[4096];
    ssize_t length;
    while ((length = read(fd, reply, sizeof reply)) > 0)
        fwrite(reply, 1, (size_t)length, stdout);
    return length < 0;
}
