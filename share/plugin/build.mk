# `make plugin` packs the npm package. It needs Node, so it is no part of `make` or `make install`.

.PHONY: plugin
plugin:
	mkdir -p $(BUILD)
	cd share/plugin && { [ -x node_modules/.bin/tsc ] || npm ci --include=dev --loglevel=error; } && \
		npm pack --loglevel=error --pack-destination "$(abspath $(BUILD))"
