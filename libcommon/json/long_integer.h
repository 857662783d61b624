/*
 * libjq rounds integers above 2^53, and Discord ids are that large. Inside this folder such an
 * integer is a string of a random marker and its digits. No input can forge the marker, because
 * no output ever shows it.
 */
#pragma once

#include "json/json.h"

/* Fifteen digits always fit a double. */
#define LONG_INTEGER_MIN_DIGITS 16

/* Appends the JSON text of the placeholder for `digits`. */
void long_integer_wrap(struct buf *out, struct span digits);

/* The digits of a placeholder; empty for any other value. */
struct span long_integer_digits(jv value);
