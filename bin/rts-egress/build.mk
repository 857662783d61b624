LIBS_rts-egress = $(call libs,libcurl libidn2) -lhttp_parser -lresolv -pthread
OBJECTS_rts-egress = $(WIPING_ALLOCATOR)
