# A runner goes on to another turn, and must not keep the last one's text.
OBJECTS_rts-serve = $(WIPING_ALLOCATOR)

# The front of the service reads its callers' bytes. It links no code that reads a config or a key.
PRODUCTS += $(LIBEXEC)/rts-serve-front

$(LIBEXEC)/rts-serve-front: $(call objects,$(wildcard bin/rts-serve/front/*.c)) $(LIBCOMMON)
	@mkdir -p $(@D)
	$(LINK) $(call sanitize,$(SANITIZE)) -o $@ $^ $(HTTP_PARSER) $(COMMON_LIBS) -lresolv $(LDLIBS)

# Only this program links OpenSSL itself.
PRODUCTS += $(LIBEXEC)/rts-serve-tls

$(LIBEXEC)/rts-serve-tls: $(call objects,$(wildcard bin/rts-serve/tls/*.c) bin/rts-serve/watch.c) $(LIBCOMMON)
	@mkdir -p $(@D)
	$(LINK) $(call sanitize,$(SANITIZE)) -o $@ $^ $(call libs,openssl) $(COMMON_LIBS) $(LDLIBS)
