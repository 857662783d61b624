# The sealed worker, and the root that it runs in: itself, its libraries and two mount points.

WORKER_SOURCES := $(wildcard worker/sealed/*.c)
WORKER_LIBS = $(call libs,libutf8proc) $(COMMON_LIBS)
PRODUCTS += $(LIBEXEC)/worker-root

# The sanitizers need /proc and system calls that a sandbox lacks, so this is built without them.
# The tests run the same code under them outside a sandbox.
ifdef SANITIZE
.PHONY: $(OBJ)/sealed-worker
$(OBJ)/sealed-worker:
	$(MAKE) SANITIZE= BUILD=$(BUILD)/plain $(BUILD)/plain/obj/sealed-worker
	@mkdir -p $(@D)
	cp -u $(BUILD)/plain/obj/sealed-worker $@
else
$(OBJ)/sealed-worker: $(call objects,$(WORKER_SOURCES)) $(LIBCOMMON)
	$(LINK) -o $@ $^ $(WORKER_LIBS) $(LDLIBS)
endif

# Changes when the system's libraries do. Their dates cannot say so, being those of their packages.
.PHONY: always
$(OBJ)/worker-libraries: $(OBJ)/sealed-worker always
	@sums=$$(ldd $< 2>/dev/null | grep -o '/[^ ]*' | xargs -r cksum); \
		[ -f $@ ] && [ "$$sums" = "$$(cat $@)" ] || echo "$$sums" >$@

$(LIBEXEC)/worker-root: $(OBJ)/sealed-worker $(OBJ)/worker-libraries scripts/make-root
	scripts/make-root $@ $<

# The same root as an image: make image [ENGINE=podman] [IMAGE=NAME]
PRODUCTS += $(SHARE)/scripts/make-image
.PHONY: image
image: $(LIBEXEC)/worker-root
	scripts/make-image $(if $(ENGINE),--engine $(ENGINE)) --root $< $(IMAGE)
