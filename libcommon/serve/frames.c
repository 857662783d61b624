/* Only whole frames are given out, so a cut never leaves the guest with half an event. */
#include "serve/frames.h"

#include "serve/bounds.h"

#include "base/io.h"

void frames_add(struct buf *out, struct span frame)
{
    uint32_t length = (uint32_t)frame.len;
    buf_add(out, (struct span){ (const char *)&length, sizeof length });
    buf_add(out, frame);
}

static bool take_frame(struct frames *frames, struct span *ret)
{
    struct span rest = span_from(buf_span(&frames->received), frames->at);
    uint32_t length;
    if (rest.len < sizeof length)
        return false;
    memcpy(&length, rest.data, sizeof length);
    if (rest.len - sizeof length < length)
        return false;
    *ret = (struct span){ rest.data + sizeof length, length };
    frames->at += sizeof length + length;
    return true;
}

enum frames_news frames_next(struct frames *frames, int fd, struct span *ret)
{
    for (;;) {
        while (take_frame(frames, ret)) {
            frames->complete |= ret->len == 0;
            if (!frames->complete)
                return FRAMES_ONE;
        }
        buf_consume(&frames->received, frames->at);
        frames->at = 0;
        ssize_t n = io_read_some(fd, 2 * BROKER_MAX_FRAME_BYTES, &frames->received);
        if (n == -EAGAIN)
            return FRAMES_NOT_YET;
        if (n <= 0)
            return frames->complete ? FRAMES_COMPLETE : FRAMES_CUT;
    }
}
