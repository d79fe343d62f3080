package input

import (
	"flag"
	"log"
	"testing"
)

// TestMain fixes the seed of the property tests, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
