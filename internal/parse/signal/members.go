package signal

import (
	"net/url"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// maxEtcdMembers bounds what is stored. etcd advises no more than seven.
const maxEtcdMembers = 16

// EtcdMembers keeps the hosts and ports of the values of --etcd-servers. It returns none unless all can be read: a part
// would pass for the whole.
func EtcdMembers(servers []string) []string {
	if len(servers) > maxEtcdMembers {
		return nil
	}
	var members []string
	for _, server := range servers {
		if !strings.Contains(server, "://") {
			server = "//" + server
		}
		u, err := url.Parse(server)
		if err != nil || memberAddress([]byte(u.Host)) == "" {
			return nil
		}
		members = append(members, u.Host)
	}
	slices.Sort(members)
	return slices.Compact(members)
}

// EtcdMembersIn finds them in a command line, or in a script that holds one.
func EtcdMembersIn(command string) []string {
	var servers []string
	words := strings.Fields(command)
	for i, word := range words {
		list, found := strings.CutPrefix(word, "--etcd-servers=")
		if word == "--etcd-servers" && i+1 < len(words) {
			list, found = words[i+1], true
		}
		if !found {
			continue
		}
		list = strings.Trim(list, `"'`)
		// A FLAG line puts brackets around a list, and so does an IPv6 address around its host.
		if strings.HasSuffix(list, "]") {
			list = strings.TrimPrefix(list[:len(list)-1], "[")
		}
		servers = append(servers, strings.Split(list, ",")...)
	}
	return EtcdMembers(servers)
}

// etcdServers reads a line that gives the flag.
func (p *Parser) etcdServers(e *logfmt.Entry) {
	if members := EtcdMembersIn(string(e.Message())); len(members) > 0 {
		p.emit(evidence.EtcdListed{At: p.at(), Members: members})
	}
}
