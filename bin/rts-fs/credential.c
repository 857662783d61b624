/* Distrusts the text: every repeat here is short or possessive, so matching takes linear time. */
#include "credential.h"

#include "pattern/regex.h"

#define QUOTE "[\"'`*\\\\\\[\\]‘’“”]{0,4}"
#define BLANK "\\h{0,80}+"
/* Bearer, OAuth2, AWS4-HMAC-SHA256; or the account's number in front of a bot's token. */
#define SCHEME "(?:[a-z][a-z\\d-]{0,15}\\h" BLANK ")?(?:\\d{1,16}:)?"
#define OPAQUE "[\\w.~+/=%-]"
/* YOUR_ACCESS_TOKEN_HERE, process.env.BOT_TOKEN, /etc/secrets/token */
#define STAND_IN \
    "(?-i:(?:[a-z]{1,16}\\.){0,3}[A-Z]{1,16}(?:_[A-Z]{1,16}){1,8}(?![\\w~+/=-])|/[a-z]{2,8}/)"

/* Apart, each can skip ahead to its own first characters. */
static const char *const shapes[] = {
    /* A chat bot's token: three parts. */
    "\\.(?<=[\\w-]{23}\\.)[\\w-]{6,7}\\.[\\w-]{27}",
    /* A long opaque value under a telling name, perhaps after a scheme such as Bearer. */
    "(?i)(?:authorization|token|secret|passw(?:or)?d|(?:api|access|secret)[_-]?key)" QUOTE BLANK
    "(?::=?|=>?)" QUOTE BLANK QUOTE SCHEME "(?!" STAND_IN ")" OPAQUE "{20}",
    "-----BEGIN [A-Z ]{0,32}PRIVATE KEY",
    /* Well-known prefixes. The digit tells a key from words joined by hyphens. */
    "\\b(?:sk-|gh[pousr]_|github_pat_|xox[abprs]-)(?=[\\w-]{0,64}\\d)[\\w-]{24}",
    "\\bAKIA[0-9A-Z]{16}\\b",
};

bool credential_is_in(struct span text)
{
    static struct regex compiled[ARRAY_LEN(shapes)];
    for (size_t i = 0; i < ARRAY_LEN(shapes); i++) {
        struct rts_err err;
        if (!compiled[i].code && regex_compile(span_of(shapes[i]), false, &compiled[i], &err) < 0)
            return true;
        if (regex_test(&compiled[i], text) != 0)
            return true;
    }
    return false;
}
