/* A command's variables. */
#pragma once

#include "options.h"

/* Fills an empty list with NAME=VALUE, each name once. */
void environment_build(const struct options *options, struct strv *env);
