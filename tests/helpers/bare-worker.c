/* The sealed worker without its seccomp filter, so that the sanitizers can watch it. */
#include "../../worker/sealed/agent.h"

#include <stdlib.h>

int main(void)
{
    const char *socket_path = getenv("RTS_BROKER_SOCKET");
    return socket_path ? agent_main(socket_path) : EXIT_FAILURE;
}
