# The probe, a hostile worker, with the root that it runs in; and the implant, which stands for a
# guest's code inside one of our own processes. Neither is built with the sanitizers.

TEST_PROGRAMS += $(OBJ)/test-bin/probe $(OBJ)/test-bin/probe-root $(OBJ)/test-bin/implant.so

$(OBJ)/test-bin/probe: $(filter-out %/implant.c,$(wildcard tests/probe/*.[ch]))
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $(filter %.c,$^)

$(OBJ)/test-bin/probe-root: $(OBJ)/test-bin/probe scripts/make-root
	scripts/make-root $@ $<

$(OBJ)/test-bin/implant.so: tests/probe/implant.c
	@mkdir -p $(@D)
	$(COMPILE) -U_FORTIFY_SOURCE -fPIC -shared $(LDFLAGS) -o $@ $<
