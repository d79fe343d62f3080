package grouping

import (
	"encoding/json"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/ledger"
)

// Cache keeps groupings for as long as the installs stay the same, since they are the costly part of a status and most
// reports share their rules. It is not safe for concurrent use.
type Cache struct {
	installs *ledger.Installs
	byRules  map[string]*Grouping
}

// maxGroupings bounds the memory of reports that all have rules of their own.
const maxGroupings = 4

// Of groups the installs of a history. A nil cache keeps nothing.
func (c *Cache) Of(history *ledger.History, rules []v1alpha1.ComponentRule) *Grouping {
	if c == nil {
		return group(history, rules)
	}
	if c.installs != history.Installs {
		*c = Cache{installs: history.Installs, byRules: map[string]*Grouping{}}
	}
	key, _ := json.Marshal(rules) // Strings always marshal.
	found := c.byRules[string(key)]
	if found == nil {
		found = group(history, rules)
		if len(c.byRules) < maxGroupings || len(rules) == 0 {
			c.byRules[string(key)] = found
		}
	}
	return found
}
