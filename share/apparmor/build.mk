PRODUCTS += $(SHARE)/apparmor/rts

$(SHARE)/apparmor/rts: share/apparmor/rts
	$(copy)
