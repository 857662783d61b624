LIBS_rts-standin = $(call libs,libmicrohttpd)
