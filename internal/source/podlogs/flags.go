package podlogs

import (
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// flagsOf reads an apiserver's command line. It knows nothing if the flags are inside a script or a file.
func flagsOf(p *corev1.Pod, c *corev1.Container) evidence.APIServerFlags {
	set := pflag.NewFlagSet(c.Name, pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.ParseErrorsAllowlist.UnknownFlags = true
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-")) // as the apiserver does
	})
	var (
		advertised     = set.String("advertise-address", "", "")
		bound          = set.String("bind-address", "", "")
		port           = set.Uint16("secure-port", 6443, "")
		byEndpoint     = set.Bool("enable-aggregator-routing", false, "")
		egressSelector = set.String("egress-selector-config-file", "", "")
		etcdServers    = set.StringSlice("etcd-servers", nil, "")
	)
	// No apiserver starts without --etcd-servers, so it shows that these are the flags.
	if set.Parse(slices.Concat(c.Command, c.Args)) != nil || len(*etcdServers) == 0 {
		return evidence.APIServerFlags{}
	}

	flags := evidence.APIServerFlags{Routing: evidence.RoutingByClusterIP, EtcdMembers: signal.EtcdMembers(*etcdServers)}
	if *byEndpoint {
		flags.Routing = evidence.RoutingByEndpoint
	}
	if ip := firstIP(*advertised, *bound, p.Status.PodIP); ip.IsValid() {
		flags.Address = netip.AddrPortFrom(ip, *port).String()
	}
	if ip := firstIP(p.Status.HostIP); ip.IsValid() && p.Spec.HostNetwork && *egressSelector == "" && !mayUseProxy(c) {
		flags.HostIP = ip.String()
	}
	return flags
}

// firstIP skips what names no one address, such as 0.0.0.0 and $(POD_IP).
func firstIP(candidates ...string) netip.Addr {
	for _, candidate := range candidates {
		if ip, err := netip.ParseAddr(candidate); err == nil && !ip.IsUnspecified() && ip.Zone() == "" {
			return ip
		}
	}
	return netip.Addr{}
}

func mayUseProxy(c *corev1.Container) bool {
	return len(c.EnvFrom) > 0 || slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return strings.EqualFold(v.Name, "HTTPS_PROXY") })
}
