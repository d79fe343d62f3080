package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/internal/phrase"
)

func TestPageInChromium(t *testing.T) {
	b := startBrowser(t)
	page := shown(t, sample(t), Options{Format: HTML})
	run := func(name, page string, steps func()) {
		t.Run(name, func(t *testing.T) {
			b.t, b.complaints = t, nil
			b.open(page)
			steps()
			if len(b.complaints) > 0 {
				t.Errorf("the console is not clean:\n%s", strings.Join(b.complaints, "\n"))
			}
		})
	}
	const (
		tip   = `$("#tip").checkVisibility() && $("#tip b").textContent`
		scale = `$$("#scale span").map((tick) => tick.textContent).filter((_, i, all) => i == 0 || i == all.length - 1)`
		// The open gap lasts 590 s of the log's 1200.
		gapPercent = `Math.round(100 * $(".mark.rejected").offsetWidth / $("#grid").offsetWidth)`
	)

	run("zoom", page, func() {
		b.expect(scale, "0s,20m")
		b.expect(gapPercent, "49")
		b.click("#zoom-in")
		b.expect(scale, "6m,14m")
		b.click("#later")
		b.expect(scale, "10m,18m")
		b.expect(gapPercent+" > 85", "true")
		b.click("#zoom-reset")
		b.expect(scale, "0s,20m")
		b.drag(".track", 0.24, 0.51)
		b.expect(scale, "5m,10m")
		b.click("#zoom-reset")
		x, y := b.point(".track", 0.5)
		b.call("Input.dispatchMouseEvent", params{"type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": -300, "modifiers": 2}, nil)
		b.expect(scale, "7m,13m")
	})
	run("hover", page, func() {
		b.expect(tip, "false")
		b.hover(".mark.stall")
		b.expect(tip, "etcd stall")
		b.expect(`$("#tip span").textContent.includes("leases delayed: kube-system/kube-scheduler")`, "true")
		b.hover(".label")
		b.expect(tip, "false")
	})
	run("keyboard", page, func() {
		b.click("#zoom-in")
		b.eval(`$("#zoom-reset").focus()`)
		b.press("Tab", 9)
		b.expect(tip, "kube-apiserver-cp1 started")
		b.expect(scale, "0s,10m")
		b.press("Escape", 27)
		b.expect(tip, "false")
	})
	run("a finding leads to its evidence", page, func() {
		b.click(".locate")
		b.expect(tip, "check.shop.example")
		b.expect(gapPercent+" > 60", "true")
	})
	run("downtime", shown(t, waiting(t), Options{Format: HTML}), func() {
		b.hover(".mark.still-down")
		b.expect(tip, "check.certs.example: no caBundle")
		b.expect(`$$("#downtime td:nth-child(4)").map((cell) => cell.textContent)`, "8s,1m30s,1m20s,still going on")
	})
	run("sort", page, func() {
		const order = `$$("#components td:first-child").map((cell) => cell.textContent)`
		b.click("#components th:nth-child(2) button")
		b.click("#components th:nth-child(2) button")
		// As text, +9s would come before +50s and +10m.
		b.expect(order, "shop,policy,network,legacy")
		b.click("#components th:nth-child(1) button")
		b.expect(order, "legacy,network,policy,shop")
		b.expect(`$$("#components th").map((th) => th.ariaSort)`, "ascending,,,,")
	})
	run("light and dark", page, func() {
		const dark = `parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128`
		for scheme, want := range map[string]bool{"light": false, "dark": true} {
			b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
			b.open(page)
			b.expect(dark, fmt.Sprint(want))
			b.click("#theme")
			b.expect(dark, fmt.Sprint(!want))
		}
	})
	run("comparison", compared(t, earlier(t), sample(t), Options{Format: HTML}), func() {
		b.hover(".row:last-child .mark:last-child")
		b.expect(`$("#tip span").textContent`, "+10m in cluster-2")
	})
	for name, page := range map[string]string{
		"hostile report":     shown(t, hostile(t), Options{Format: HTML, Source: attack}),
		"hostile comparison": compared(t, hostile(t), hostile(t), Options{Format: HTML}),
	} {
		run(name, page, func() {
			b.hover(".row:last-child .mark:last-child")
			b.expect(fmt.Sprintf(`$("#tip b").textContent.endsWith(%q)`, phrase.Printable(attack)), "true")
			b.expect(`[window.attacked, $$("img, a").length, $$("script").length]`, ",0,1")
		})
	}
}
