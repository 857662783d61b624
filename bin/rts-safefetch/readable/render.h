/* From HTML to what a person would read of it. */
#pragma once

#include "net/url.h"

#include <gumbo.h>

/* The tree points into `html`. */
GumboOutput *render_parse(struct span html);

/* Appends UTF-8 with no control character but newline and tab. <base> changes `url`. */
void render_text(const GumboOutput *tree, struct url *url, struct buf *out);
