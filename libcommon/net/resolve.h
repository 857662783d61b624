/* From a host to the only addresses that may be connected to for it. Needs no library. */
#pragma once

#include "base/wait.h"
#include "net/address.h"

/* In the order to try them. Connect to these, and never look the name up again. */
struct vetted {
    struct address addresses[RTS_MAX_HOST_ADDRESSES];
    size_t count; /* at least 1 */
};

/*
 * Looks `host` up once, unless it is an address (IPv6 without brackets), and judges every answer.
 * One refused answer refuses the host, as unsafe_url with the rule as its reason. A failed lookup
 * is upstream, "dns". No message holds an address that the caller did not give.
 */
MUST_CHECK int resolve_vetted(const char *host, const struct address_policy *policy,
                              deadline_t deadline, struct vetted *ret, struct rts_err *err);
