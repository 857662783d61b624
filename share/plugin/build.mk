# `make plugin` packs the npm package. It needs Node, so it is no part of `make` or `make install`.

.PHONY: plugin
plugin:
	mkdir -p $(BUILD)
	cd share/plugin && { [ -x node_modules/.bin/tsc ] || npm ci --include=dev --loglevel=error; } && \
		npm pack --loglevel=error --pack-destination "$(abspath $(BUILD))"

# Pi runs TypeScript as it is, so its extension is installed as source, with the client that it uses.
PRODUCTS += $(patsubst share/%,$(SHARE)/%,$(wildcard $(addprefix share/plugin/, \
	pi-docs/*.ts src/client/*.ts src/text/*.ts)))

$(SHARE)/plugin/%: share/plugin/%
	$(copy)
