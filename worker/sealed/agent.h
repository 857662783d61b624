/* The agent loop. */
#pragma once

/* Reads the turn from stdin, prints its result on stdout, and returns the exit status. */
int agent_main(const char *socket_path);
