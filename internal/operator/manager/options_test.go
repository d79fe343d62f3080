package manager

import (
	"flag"
	"strings"
	"testing"
)

func parseFlags(t *testing.T, args ...string) (Options, error) {
	t.Helper()
	var opts Options
	flags := flag.NewFlagSet("manager", flag.ContinueOnError)
	opts.Bind(flags)
	if err := flags.Parse(append([]string{"--namespace=tools"}, args...)); err != nil {
		t.Fatal(err)
	}
	err := opts.Complete()
	return opts, err
}

func TestEveryKindOfProbeIsOnByDefault(t *testing.T) {
	opts, err := parseFlags(t)
	if err != nil || !opts.Probes || !opts.Reviews || !opts.EndpointProbes || opts.Verbosity != 0 {
		t.Errorf("got %+v, %v", opts, err)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, arg := range []string{
		"-v=-1", "-v=8", "--apiserver-selector=a in", "--default-report=Not_A_Name", "--metrics-cert-dir=" + t.TempDir(),
	} {
		name, _, _ := strings.Cut(arg, "=")
		if _, err := parseFlags(t, arg); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s gave %v, want an error that names the flag", arg, err)
		}
	}
}
