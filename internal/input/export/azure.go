package export

import "fmt"

// Log Analytics ends an answer at these limits, and az monitor log-analytics query then prints the rows that came as if they
// were all. Azure counts the size in a form of its own, which is no larger than the values that az prints.
const (
	azureMaxRows  = 500_000
	azureMaxBytes = 64_000_000
	// azureRowDepth is that of an object in the one array that az prints.
	azureRowDepth = 2
)

var errAzureLimit = fmt.Errorf("later rows may be missing, since Azure ends an answer at %d MB or %d rows; "+
	"export it in parts, each with a shorter --timespan", azureMaxBytes/1_000_000, azureMaxRows)

// azureAnswer is the size of a document, if az has printed it.
type azureAnswer struct{ rows, bytes int64 }

// add takes one value of a row.
func (a *azureAnswer) add(f field, size int64) {
	if f == tableField {
		a.rows++
	} else {
		a.bytes += size
	}
}

func (a *azureAnswer) mayBeCut() bool {
	return a.rows >= azureMaxRows || (a.rows > 0 && a.bytes >= azureMaxBytes)
}
