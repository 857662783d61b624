/* One lookup, within a deadline, with every answer judged. Distrusts the name and its servers. */
#include "net/resolve.h"

#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

/* getaddrinfo() cannot be interrupted, so it runs in a thread that we can stop waiting for. */
struct lookup {
    atomic_int owners; /* the caller and the thread; whichever is last frees it */
    int finished;      /* an eventfd */
    char *host;
    int status;
    struct addrinfo *answers;
};

static void lookup_release(struct lookup **held)
{
    struct lookup *lookup = *held;
    if (--lookup->owners > 0)
        return;
    if (lookup->answers)
        freeaddrinfo(lookup->answers);
    fd_close(&lookup->finished);
    free(lookup->host);
    free(lookup);
}

static void *lookup_thread(void *context)
{
    CLEANUP(lookup_release) struct lookup *lookup = context;
    /* No AI_ADDRCONFIG: the verdict on a name must not depend on this machine's routes. */
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
    lookup->status = getaddrinfo(lookup->host, NULL, &hints, &lookup->answers);
    eventfd_write(lookup->finished, 1);
    return NULL;
}

static int lookup_run(struct lookup *lookup, deadline_t deadline)
{
    lookup->finished = eventfd(0, EFD_CLOEXEC);
    if (lookup->finished < 0)
        return -errno;
    pthread_t thread;
    lookup->owners++;
    int r = -pthread_create(&thread, NULL, lookup_thread, lookup);
    if (r < 0) {
        lookup->owners--;
        return r;
    }
    r = wait_fd(lookup->finished, POLLIN, deadline);
    if (r < 0)
        pthread_detach(thread);
    else
        pthread_join(thread, NULL);
    return r;
}

/* Answers past the list's end are not kept, but they are judged like the rest. */
static const char *admit(const struct address_policy *policy, struct address address,
                         struct vetted *into)
{
    const char *refusal = address_refusal(policy, address);
    for (size_t i = 0; i < into->count; i++)
        if (address_equal(into->addresses[i], address))
            return refusal;
    if (!refusal && into->count < ARRAY_LEN(into->addresses))
        into->addresses[into->count++] = address;
    return refusal;
}

static int vet_name(const char *host, const struct address_policy *policy, deadline_t deadline,
                    struct vetted *into, struct rts_err *err)
{
    CLEANUP(lookup_release) struct lookup *lookup = xcalloc(1, sizeof *lookup);
    lookup->owners = 1;
    lookup->host = xstrdup(host);
    int r = lookup_run(lookup, deadline);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot look up %s", host);

    for (const struct addrinfo *answer = lookup->answers; answer; answer = answer->ai_next) {
        struct address address;
        const char *rule = address_from_socket(answer->ai_addr, &address) < 0
                               ? "reserved"
                               : admit(policy, address, into);
        if (rule)
            return rts_fail_because(err, RTS_UNSAFE_URL, rule,
                                    "%s has an address that is not public (%s)", host, rule);
    }
    if (into->count > 0)
        return 0;
    r = rts_fail_because(err, RTS_UPSTREAM, "dns", "cannot look up %s: %s", host,
                         gai_strerror(lookup->status));
    err->retryable = lookup->status == EAI_AGAIN;
    return r;
}

int resolve_vetted(const char *host, const struct address_policy *policy, deadline_t deadline,
                   struct vetted *ret, struct rts_err *err)
{
    struct vetted vetted = { 0 };
    struct address literal;
    if (address_parse(host, &literal) == 0) {
        const char *rule = admit(policy, literal, &vetted);
        if (rule)
            return rts_fail_because(err, RTS_UNSAFE_URL, rule, "%s is not a public address (%s)",
                                    host, rule);
    } else if (vet_name(host, policy, deadline, &vetted, err) < 0) {
        return -1;
    }
    *ret = vetted;
    return 0;
}
