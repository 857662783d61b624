/*
 * The bodies that a worker sends, and a compactor's answer. Each check gives a copy with only the
 * keys that it knows, so nothing unchecked travels on.
 */
#pragma once

#include "json/json.h"

/* {capabilities:{privateTo, readerRecords}, privateHistory}. An absent body declares nothing. */
MUST_CHECK int packet_check_handshake(jv body, jv *ret, struct rts_err *err);

/* The "result" of /worker/result: {ok:true, text, files} or {ok:false, error}. */
MUST_CHECK int packet_check_result(jv result, jv *ret, struct rts_err *err);

MUST_CHECK int packet_check_compaction_request(jv body, jv *ret, struct rts_err *err);
MUST_CHECK int packet_check_compaction_report(jv body, jv *ret, struct rts_err *err);

/* What a compactor made of the checked `request`, marked as the work of `engine`. */
MUST_CHECK int packet_check_compaction(jv answer, jv request, const char *engine, jv *ret,
                                       struct rts_err *err);
