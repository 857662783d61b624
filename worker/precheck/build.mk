# The precheck worker. rts-precheck finds a runtime for it when it runs.

PRODUCTS += $(LIBEXEC)/precheck/main.cjs

$(LIBEXEC)/precheck/%: worker/precheck/%
	install -D -m 644 $< $@

PRODUCTS += $(SHARE)/scripts/make-precheck-image
