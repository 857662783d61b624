/* Which IP addresses a stranger may make us connect to. Needs no library. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <netinet/in.h>

/* IPv4 is held as ::ffff:a.b.c.d, so the two spellings of one address cannot be judged apart. */
struct address {
    struct in6_addr in6;
};

/* Only the usual forms: a.b.c.d, or IPv6 with no brackets or zone. -EINVAL for anything else. */
MUST_CHECK int address_parse(const char *text, struct address *ret);
MUST_CHECK int address_from_socket(const struct sockaddr *socket, struct address *ret);
/* Returns the length of *ret. */
socklen_t address_to_socket(struct address address, uint16_t port, struct sockaddr_storage *ret);
bool address_equal(struct address a, struct address b);
bool address_is_loopback(struct address address);

/* As a URL's host: IPv6 has brackets. */
char *address_to_host(struct address address);

struct address_range {
    struct address first;
    unsigned bits; /* of all 128 */
};

/* The operator's exceptions. Starts as { 0 }, which has none. */
struct address_policy {
    struct address_range *allowed;
    size_t n_allowed;
};

void address_policy_free(struct address_policy *policy);
#define AUTO_ADDRESS_POLICY CLEANUP(address_policy_free) struct address_policy

/* Adds ADDRESS/BITS, or one ADDRESS. Fails as bad_config. */
MUST_CHECK int address_policy_allow(struct address_policy *policy, const char *cidr,
                                    struct rts_err *err);

/* Whether one of the exceptions holds `address`. */
bool address_policy_lists(const struct address_policy *policy, struct address address);

/* The name of the rule that refuses `address`, such as "loopback", or NULL if none does. */
const char *address_refusal(const struct address_policy *policy, struct address address);
