LIBS_rts-safefetch = $(call libs,libcurl libidn2 zlib libbrotlidec) -lresolv -pthread
LIBS_readable = $(call libs,gumbo libcurl libidn2)

# The HTML parser is a program of its own, so a plain fetch does not load it.
PRODUCTS += $(LIBEXEC)/readable

# The sanitizers cannot run under its limits and filter; they see its code in the fuzz target.
# It waits for the worker, which is built in the same place.
ifdef SANITIZE
.PHONY: $(LIBEXEC)/readable
$(LIBEXEC)/readable: | $(OBJ)/sealed-worker
	$(MAKE) SANITIZE= BUILD=$(BUILD)/plain $(BUILD)/plain/libexec/rts/readable
	@mkdir -p $(@D)
	cp -u $(BUILD)/plain/libexec/rts/readable $@
else
$(LIBEXEC)/readable: $(call objects,$(wildcard bin/rts-safefetch/readable/*.c)) $(LIBCOMMON)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS_readable) $(COMMON_LIBS) $(LDLIBS)
endif
