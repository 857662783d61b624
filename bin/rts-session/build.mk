LIBS_rts-session = $(call libs,libutf8proc) -lresolv
# A host's keys pass through it on their way to the broker.
OBJECTS_rts-session = $(WIPING_ALLOCATOR)
