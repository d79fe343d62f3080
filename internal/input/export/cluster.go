package export

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/bootreport/bootreport/internal/phrase"
)

// cluster is what a row says of the cluster that it is from.
type cluster struct {
	// key is the field that says it. Two collectors may have two names for one cluster.
	key  name
	text []byte
}

func (r *row) setCluster(key name, f field, value []byte) {
	if len(value) == 0 || string(value) == "None" {
		return
	}
	// Other resources write to the same workspace, and an agent has several log groups for one cluster.
	if lower := bytes.ToLower(value); f == clusterField || bytes.Contains(lower, []byte("/managedclusters/")) ||
		(bytes.Contains(lower, []byte("/aws/eks/")) && bytes.HasSuffix(lower, []byte("/cluster"))) {
		r.cluster = cluster{key, value}
	}
}

// Clusters finds the rows of a second cluster. Readers on several goroutines may share it.
type Clusters struct {
	mutex sync.Mutex
	first map[name]string
	err   error
}

func (c *Clusters) add(found cluster) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.first == nil {
		c.first = map[name]string{}
	}
	first, isKnown := c.first[found.key]
	switch {
	case !isKnown:
		c.first[found.key] = string(found.text)
	case c.err == nil && !strings.EqualFold(first, string(found.text)):
		a, b := shortName(first), shortName(string(found.text))
		if strings.EqualFold(a, b) {
			a, b = first, string(found.text)
		}
		const longest = 250
		c.err = fmt.Errorf("there are logs of two clusters, %s and %s; export one at a time, as analyze --help shows",
			phrase.Plain(a, longest), phrase.Plain(b, longest))
	}
}

func shortName(cluster string) string {
	if strings.Contains(cluster, "/aws/eks/") {
		cluster = path.Dir(cluster)
	}
	return path.Base(cluster)
}

// Err names two clusters, if there have been rows of more than one.
func (c *Clusters) Err() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.err
}
