// Package program names what a command line runs. Arguments hold passwords, so it keeps only the names of programs and scripts, and
// the subcommands that it knows.
package program

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// tools are the programs whose children are only their helpers, such as a plugin, a credential helper, or docker under kind.
// Each has its subcommands. Any argument may be a password, so a step never has one that is not written here.
var tools = map[string]string{
	"ansible-playbook":   "",
	"apt-get":            "install update upgrade",
	"argocd":             "app appset cluster login proj repo",
	"aws":                "cloudformation ec2 ecr eks iam s3 sts",
	"az":                 "acr aks deployment group login",
	"cilium":             "connectivity hubble install status uninstall upgrade",
	"clusterctl":         "generate get init move upgrade",
	"cmctl":              "check",
	"curl":               "",
	"docker":             containerVerbs,
	"eksctl":             "create delete get scale update upgrade utils",
	"flux":               "bootstrap check create delete get install push reconcile resume suspend uninstall",
	"gcloud":             "auth compute container",
	"git":                "checkout clone fetch pull push submodule",
	"go":                 "build generate install mod run test",
	"helm":               "dep dependency diff get install lint list package plugin pull push registry repo rollback status template test uninstall upgrade",
	"helmfile":           "apply destroy diff sync template",
	"istioctl":           "install uninstall upgrade",
	"k3d":                "cluster image node registry",
	"kapp":               "delete deploy",
	"kind":               "build create delete export get load",
	"ko":                 "apply build resolve",
	"kops":               "create delete update validate",
	"kubeadm":            "config init join reset upgrade",
	"kubectl":            kubectlVerbs,
	"kubectl-bootreport": "analyze coldstart diff record show skipped wait",
	"kustomize":          "build",
	"linkerd":            "check install upgrade",
	"minikube":           "addons delete image start stop",
	"nerdctl":            containerVerbs,
	"oc":                 kubectlVerbs + " adm login new-app new-project",
	"openshift-install":  "create destroy wait-for",
	"pip":                "install",
	"podman":             containerVerbs,
	"pulumi":             "destroy preview refresh up",
	"skaffold":           "build deploy run",
	"sleep":              "",
	"ssh":                "",
	"talosctl":           "apply-config bootstrap cluster health",
	"terraform":          terraformVerbs,
	"tofu":               terraformVerbs,
	"vault":              "auth kv login operator policy read secrets write",
	"vcluster":           "connect create delete",
	"wget":               "",
}

const (
	containerVerbs = "build buildx compose exec image load login pull push run save start stop"
	kubectlVerbs   = "annotate apply auth cluster-info config cordon cp create delete describe diff drain exec expose get kustomize label " +
		"logs patch port-forward proxy replace rollout run scale set taint uncordon version wait"
	terraformVerbs = "apply destroy import init output plan refresh"
)

// launchers are the steps of tools that do their work in a child.
var launchers = []string{"go run", "go test"}

// switches are the flags before a subcommand that are known to take no value.
var switches = []string{"--debug", "-D", "--verbose", "--quiet", "-q", "-y", "--no-pager", "--insecure", "--insecure-skip-tls-verify", "--grpc-web"}

// interpreters have the flags that may stand before a script. After any other, such as -c, the next word may be code or a value.
var interpreters = []struct{ name, flags *regexp.Regexp }{
	{regexp.MustCompile(`^(a|ba|da|k|z)?sh$`), regexp.MustCompile(`^(-[eEuvxl]+|-[eEuvxl]*o|--|--noprofile|--norc)$`)},
	{regexp.MustCompile(`^(?i:python)[0-9.]*$`), regexp.MustCompile(`^-[BEIOPSsu]+$`)},
	{regexp.MustCompile(`^(node|perl|ruby)$`), regexp.MustCompile(`^-w$`)},
}

// fileName leaves the length to Name. With a counted repeat of such large classes, every command would start a millisecond later.
var fileName = regexp.MustCompile(`^[\pL\pN_.][\pL\pN_.+@ -]*$`)

// Name returns the last part of a program's path. It is empty if that does not look like the name of a file.
func Name(path string) string {
	name := strings.TrimSuffix(path[strings.LastIndexAny(path, `/\`)+1:], ".exe")
	const maxCharacters, maxBytes = 64, 100
	if len(name) > maxBytes || utf8.RuneCountInString(name) > maxCharacters || !fileName.MatchString(name) {
		return ""
	}
	return name
}

// Program is all that is kept of a command line.
type Program struct {
	// Step is its name with its subcommand.
	Step string
	// IsTool is true if its children are only its helpers.
	IsTool bool
}

// IsKnown reports whether a step is that of a tool or a launcher.
func IsKnown(step string) bool {
	name, _, _ := strings.Cut(step, " ")
	_, isKnown := tools[name]
	return isKnown
}

// Of returns the zero Program if the first word is not a file's name.
func Of(args []string) Program {
	if len(args) == 0 {
		return Program{}
	}
	args = withoutInterpreter(args)
	name := Name(args[0])
	subcommands, isTool := tools[name]
	if word := firstOperand(args[1:]); slices.Contains(strings.Fields(subcommands), word) {
		name += " " + word
	}
	return Program{Step: name, IsTool: isTool && !slices.Contains(launchers, name)}
}

// withoutInterpreter returns the command line from the script on, if there surely is one.
func withoutInterpreter(args []string) []string {
	for _, interpreter := range interpreters {
		if !interpreter.name.MatchString(Name(args[0])) {
			continue
		}
		rest := args[1:]
		for len(rest) > 1 && interpreter.flags.MatchString(rest[0]) {
			if strings.HasSuffix(rest[0], "o") { // As in -eo pipefail.
				rest = rest[1:]
			}
			rest = rest[1:]
		}
		if len(rest) > 0 && strings.IndexAny(rest[0], "-+") != 0 && Name(rest[0]) != "" {
			return rest
		}
	}
	return args
}

// firstOperand returns the first word that is neither a flag nor possibly the value of one.
func firstOperand(args []string) string {
	mayBeValue := false
	for _, arg := range args {
		isFlag := strings.HasPrefix(arg, "-")
		if !isFlag && !mayBeValue {
			return arg
		}
		hasValue := strings.Contains(arg, "=") || (len(arg) > 2 && arg[1] != '-') // As in -nshop.
		mayBeValue = isFlag && !hasValue && !slices.Contains(switches, arg)
	}
	return ""
}
