package evidence

import (
	"net"
	"strings"
)

const localhost = "localhost:"

// CanonicalMember gives an etcd address on loopback one name, since a dial's error may have what localhost resolved to.
func CanonicalMember(address string) string {
	if host, port, _ := net.SplitHostPort(address); host == "127.0.0.1" || host == "::1" {
		return localhost + port
	}
	return address
}

// IsLocalMember reports whether an etcd address is on the apiserver's own node.
func IsLocalMember(address string) bool {
	return strings.HasPrefix(CanonicalMember(address), localhost)
}
