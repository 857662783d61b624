/* What an attachment is saved as. The names are pi-roundtable-sandbox's. */
#pragma once

#include "base/buf.h"

/*
 * "<id>-<index>-<name>", or "<id>-ref-<index>-<name>" for a file of the message replied to. For any
 * id and name in UTF-8, it is one name that a file can have.
 */
char *attachment_name(const char *id, bool from_reference, size_t index, struct span name);
