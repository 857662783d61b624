LIBS_rts-exec = $(call libs,libpcre2-8)

# The sandbox's first process is static, so that it runs in any image.
PRODUCTS += $(LIBEXEC)/exec/init

# The sanitizers cannot be static. It waits for the others that are built in the same place.
ifdef SANITIZE
.PHONY: $(LIBEXEC)/exec/init
$(LIBEXEC)/exec/init: | $(OBJ)/sealed-worker
	$(MAKE) SANITIZE= BUILD=$(BUILD)/plain $(BUILD)/plain/libexec/rts/exec/init
	@mkdir -p $(@D)
	cp -u $(BUILD)/plain/libexec/rts/exec/init $@
else
$(LIBEXEC)/exec/init: $(call objects,$(wildcard bin/rts-exec/init/*.c)) $(LIBCOMMON)
	@mkdir -p $(@D)
	$(filter-out -pie,$(LINK)) -static-pie -o $@ $^
endif
