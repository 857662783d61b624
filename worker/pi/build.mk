# The Pi worker. It needs npm, so `make` builds it only once `make pi` has asked for it. Its sources
# and scripts are always installed, so that an installed tree can build it later.

PI_SOURCES := $(filter-out worker/pi/node_modules/%, \
	$(wildcard worker/pi/*.ts worker/pi/*/*.ts worker/pi/*.json))

PRODUCTS += $(SHARE)/pi-worker $(addprefix $(SHARE)/scripts/,make-pi-worker make-pi-image make-root)
ifneq ($(wildcard $(LIBEXEC)/pi)$(filter pi pi-image uninstall,$(MAKECMDGOALS)),)
PRODUCTS += $(LIBEXEC)/pi
endif

$(SHARE)/pi-worker: $(PI_SOURCES)
	@rm -rf $@ && mkdir -p $@
	@tar -C worker/pi -c $(PI_SOURCES:worker/pi/%=%) | tar -C $@ -xm --no-same-owner

$(LIBEXEC)/pi: $(PI_SOURCES) scripts/make-pi-worker
	scripts/make-pi-worker $@

# make pi-image [ENGINE=podman] [CONTENT=DIR] [IMAGE=NAME]
.PHONY: pi pi-image
pi: $(LIBEXEC)/pi
pi-image: $(LIBEXEC)/pi
	scripts/make-pi-image $(if $(ENGINE),--engine $(ENGINE)) $(if $(CONTENT),--content "$(CONTENT)") \
		--worker $< $(IMAGE)
