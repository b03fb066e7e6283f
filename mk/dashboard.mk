.PHONY: test-dashboard dashboard-picture

DASHBOARD_TEST = SETTLE_REQUIRE_CHROMIUM=1 SETTLE_BINARY='$(CURDIR)/settle' $(GO) test -count=1 ./node/internal/dashboard

test-dashboard: build ## Test the dashboard in Chromium, against a mock and the real demo
	$(DASHBOARD_TEST)

dashboard-picture: build ## Retake docs/dashboard.png from the real demo
	shots=$$(mktemp -d) && trap 'rm -r "$$shots"' EXIT && \
		SETTLE_SCREENSHOTS=$$shots $(DASHBOARD_TEST) -run TestRealDemo && cp "$$shots/demo.png" docs/dashboard.png
	if command -v pngquant >/dev/null; then pngquant --nofs --speed 1 --force --ext .png docs/dashboard.png; fi
