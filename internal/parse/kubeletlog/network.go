package kubeletlog

import (
	"time"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// networkOutage is the latest stretch in which the node had no working CNI plugin.
type networkOutage struct{ first, last logfmt.Stamp }

func (n *networkOutage) goesOnAt(end logfmt.Stamp) bool {
	// The kubelet asks its runtime every 5 s, and says nothing once the network is ready.
	const networkSilence = 6 * time.Second
	return n.last.Month != 0 && between(n.last, end) <= networkSilence
}

func (r *Reader) networkNotReady(*logfmt.Entry) {
	// A paste may have only the first and the last of these lines. So it takes other lines to show a pause.
	if !r.network.goesOnAt(r.previous) {
		r.network.first = r.Last
	}
	r.network.last = r.Last
}
