/* Asking a person. Distrusts what is shown, which must not be able to look like something else. */
#include "cli/cli.h"

#include "base/io.h"
#include "base/text.h"

#include <fcntl.h>
#include <strings.h>
#include <termios.h>

enum { ANSWER_BYTES = 256 };

int cli_confirm(const char *question, struct span action, struct rts_err *err)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (terminal < 0 || tcgetpgrp(terminal) != getpgrp())
        return rts_fail(err, RTS_APPROVAL_REQUIRED, "this needs a person's approval");

    AUTO_BUF prompt = { 0 };
    buf_printf(&prompt, "%s wants to %s:\n    ", program_invocation_short_name, question);
    text_escape(&prompt, action);
    buf_add_str(&prompt, "\nAllow it? [y/N] ");
    /* What was typed before the question is no answer to it. */
    tcflush(terminal, TCIFLUSH);
    AUTO_BUF answer = { 0 };
    int r = io_write_all(terminal, buf_span(&prompt), NO_DEADLINE);
    r = r ?: io_read_line(terminal, ANSWER_BYTES, NO_DEADLINE, &answer);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_APPROVAL_REQUIRED, "cannot ask for approval");
    struct span word = text_trim(buf_span(&answer));
    if (word.len > 0 && strncasecmp(word.data, "yes", word.len) == 0)
        return 0;
    return rts_fail_because(err, RTS_REFUSED, "not_approved", "a person did not approve this");
}
