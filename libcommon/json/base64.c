/* A file of its own, so that only the programs which use it link libresolv. */
#include "json/json.h"

#include <resolv.h>

jv json_base64(struct span bytes)
{
    size_t size = (bytes.len + 2) / 3 * 4 + 1;
    AUTO_FREE char *digits = xcalloc(size, 1);
    IGNORE(b64_ntop((const unsigned char *)bytes.data, bytes.len, digits, size));
    return json_from_str(digits);
}
