LIBS_rts-pi-broker = $(call libs,libcurl libmicrohttpd) -lresolv
OBJECTS_rts-pi-broker = $(WIPING_ALLOCATOR)
