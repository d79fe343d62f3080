package evidence

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Hole is a stretch of one log that could not be read.
type Hole struct {
	Source string              `json:"source"`
	From   time.Time           `json:"from"`
	To     time.Time           `json:"to"`
	Reason v1alpha1.HoleReason `json:"reason"`
}
