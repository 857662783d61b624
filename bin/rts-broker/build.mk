LIBS_rts-broker = $(call libs,libcurl libmicrohttpd) -lresolv
OBJECTS_rts-broker = $(WIPING_ALLOCATOR)
