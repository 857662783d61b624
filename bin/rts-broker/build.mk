LIBS_rts-broker = $(call libs,libcurl libmicrohttpd) -lresolv
