package logs

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	apiServerContainer = "kube-apiserver"
	etcdContainer      = "etcd"
	// deploymentPod ends the name of a Deployment's pod. Kubernetes makes such names without vowels.
	deploymentPod = `-[b-df-hj-np-tv-xz2-9]{8,10}-[b-df-hj-np-tv-xz2-9]{5}(?:$|[/_.])`
)

// identity is what a path, a section's heading or a wrapper says about who wrote a log.
type identity struct {
	// name is the origin's name.
	name string
	// pod is true if name is a pod's. Two pods are never the same apiserver, whereas two files may be.
	pod  bool
	role role
	// container is true if the lines are those of one run of a container.
	container bool
	// doubtful is true if its path points to another program. Then only a line of kube-apiserver's own makes it count.
	doubtful bool
}

type role int

const (
	// roleUnknown leaves it to the lines. They may be both an apiserver's and an etcd's, as in k3s.
	roleUnknown role = iota
	roleAPIServer
	roleEtcd
	// roleOther is not read: an aggregated apiserver, or an application's etcd, would pass for the cluster's. The times of
	// its lines show how long a capture went on.
	roleOther
	// roleSystemd says why the others ended.
	roleSystemd
)

func containerIdentity(namespace, pod, container string) identity {
	id := identity{name: cleanName(pod), pod: pod != "", role: roleOther}
	if pod == "" {
		id.name = container
	}
	controlPlane := namespace == "" || namespace == "kube-system" || namespace == "openshift-etcd"
	switch {
	case container == apiServerContainer, container == "apiserver" && strings.HasPrefix(pod, apiServerContainer):
		id.role = roleAPIServer
	case container == etcdContainer && controlPlane:
		id.role = roleEtcd
	case container == "":
		id.role = roleUnknown
	}
	return id
}

var (
	dockerName  = regexp.MustCompile(`^/?k8s_([^_]+)_([^_]+)_([^_]+)_`)
	containerID = regexp.MustCompile(`^(\w+://)?[0-9a-f]{10,}$`)
)

// sourceIdentity goes by what a wrapper says.
func sourceIdentity(source *logfmt.Source) identity {
	namespace, pod, container := string(source.Namespace), string(source.Pod), string(source.Container)
	if match := dockerName.FindStringSubmatch(container); match != nil {
		container, pod, namespace = match[1], match[2], match[3]
	} else if containerID.MatchString(container) {
		container = ""
	}
	if pod+container == "" {
		return programIdentity(string(source.Host), string(source.Program))
	}
	id := containerIdentity(namespace, pod, container)
	// A container that is in no pod may be a whole node, as in k3d.
	if id.role == roleOther && namespace+pod == "" {
		id.role, id.name = roleUnknown, cleanName(container)
	}
	return id
}

// eksStream is the name of the stream with one apiserver's log, or with its audit log.
var eksStream = regexp.MustCompile(`^kube-apiserver(?:-audit)?(-[0-9a-f]{32})$`)

// programIdentity is for a syslog identifier or the name of a log stream. kubeadm would name the pod program-host.
func programIdentity(host, program string) identity {
	if match := eksStream.FindStringSubmatch(program); match != nil {
		return identity{name: apiServerContainer + match[1], role: roleAPIServer}
	}
	var id identity
	switch program {
	case apiServerContainer, "apiserver": // The second is GKE's.
		id.role, program = roleAPIServer, apiServerContainer
	case etcdContainer:
		id.role = roleEtcd
	case "systemd":
		id.role = roleSystemd
	}
	id.name = cleanName(program + "-" + host)
	return id
}

// allInOne reports whether a program runs the whole control plane in one process, and so in one log.
func allInOne(program string) bool {
	return strings.Contains(program, "k3s") || strings.Contains(program, "kubelite") || strings.Contains(program, "microshift")
}

var (
	// containerPaths are the layouts of a node's /var/log, and so of kind export logs, and of must-gather. Then come those of
	// Insights, Troubleshoot and OpenStack-Helm, Sonobuoy, and OpenShift's CI.
	containerPaths = []*regexp.Regexp{
		regexp.MustCompile(`(?:^|/)(?P<namespace>[^/_]+)_(?P<pod>[^/_]+)_[0-9a-f-]{8,}/(?P<container>[^/]+)/\d+\.log[^/]*$`),
		regexp.MustCompile(`(?:^|/)(?P<pod>[^/_]+)_(?P<namespace>[^/_]+)_(?P<container>[^/_]+)-[0-9a-f]{12,64}\.log[^/]*$`),
		regexp.MustCompile(`(?:^|/)namespaces/(?P<namespace>[^/]+)/pods/(?P<pod>[^/]+)/(?P<container>[^/]+)/[^/]+/logs/`),
		regexp.MustCompile(`(?:^|/)(?:config/pod|namespaces)/(?P<namespace>[^/]+)/(?:logs|pods)/(?P<pod>[^/]+)/(?P<container>[^/_]+)_(?:current|previous)\.log[^/]*$`),
		regexp.MustCompile(`(?:^|/)(?:pods/logs|pod-logs(?:/failed-pods)?)/(?P<namespace>[^/]+)/(?P<pod>[^/]+)/(?P<container>[a-z0-9-]+?)(?:-previous)?\.(?:log|txt)[^/]*$`),
		regexp.MustCompile(`(?:^|/)podlogs/(?P<namespace>[^/]+)/(?P<pod>[^/]+)/logs/(?P<container>[a-z0-9-]+?)(?:-previous)?\.txt[^/]*$`),
		regexp.MustCompile(`(?:^|/)pods/(?P<namespace>[^/_]+)_(?P<pod>[^/_]+)_(?P<container>[a-z0-9-]+)(?:_previous)?\.log[^/]*$`),
	}
	// otherServers are well-known programs that log as kube-apiserver does.
	otherServers = regexp.MustCompile(`(?:^|[_.])(?:(?:openshift|oauth|openshift-oauth|calico|tigera|catalog|cdi|gardener|karmada-aggregated|` +
		`keda-operator-metrics)-apiserver|(?:rke2-)?metrics-server|prometheus-adapter|packageserver)(?:$|[_.]|` + deploymentPod + `)`)
	namesAPIServer    = regexp.MustCompile(`^apiserver$|` + apiServerContainer)
	deploymentPodName = regexp.MustCompile(deploymentPod)
	// fileEnding is what tells apart the files of one log: extensions, rotation, and kubectl logs --previous.
	fileEnding = regexp.MustCompile(`(?i)([._-]previous)?(\.(log|txt|jsonl?|out)([.-].*)?|\.gz|\.bz2)?$`)

	dumpHeading     = regexp.MustCompile(`^==== START logs for container (\S+) of pod ([^/ ]+)/(\S+) ====`)
	minikubeHeading = regexp.MustCompile(`^(?:\* )?==> (\S+) \[[0-9a-f]+\] <==`)
	// tailHeading is the heading of minikube's other sections, and what tail and head put between files.
	tailHeading = regexp.MustCompile(`^(?:\* )?==> (.+) <==`)
)

// pathIdentity goes by a known layout, or else names the log after its file.
func (r *reader) pathIdentity(file string) identity {
	file = filepath.ToSlash(file)
	for _, layout := range containerPaths {
		if match := layout.FindStringSubmatch(file); match != nil {
			part := func(name string) string { return match[layout.SubexpIndex(name)] }
			return containerIdentity(part("namespace"), part("pod"), part("container"))
		}
	}
	folder, name := path.Split(file)
	name = name[:fileEnding.FindStringIndex(name)[0]]
	namesIt := strings.Contains(name, apiServerContainer)
	if !namesIt && otherServers.MatchString(name) {
		return identity{role: roleOther}
	}
	parent := path.Base(folder)
	doubtful := !namesIt && !strings.Contains(parent, apiServerContainer) &&
		(otherServers.MatchString(parent) || deploymentPodName.MatchString(parent+"/"+name))
	// Standard input and a shell's <(...) have no name worth showing.
	if file == input.Stdin || strings.HasPrefix(file, "/dev/") {
		name = ""
	}
	// cp1/kube-apiserver.log and cp2/kube-apiserver.log are two servers.
	if first, taken := r.folders[name]; taken && first != folder {
		name = strings.ReplaceAll(strings.Trim(folder[sharedFolder(first, folder):], "/"), "/", "-") + "-" + name
	} else if len(r.folders) < maxStreams {
		r.folders[name] = folder
	}
	return identity{name: cleanName(name), doubtful: doubtful}
}

// sharedFolder returns the length of the folders with which both paths begin.
func sharedFolder(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return strings.LastIndexByte(b[:n], '/') + 1
}

// headingIdentity reads a line that begins or ends a section of kubectl cluster-info dump or minikube logs.
func (r *reader) headingIdentity(line []byte) (identity, bool) {
	const longest = 1024
	if len(line) == 0 || (line[0] != '=' && line[0] != '*') || len(line) > longest {
		return identity{}, false
	}
	text := string(line)
	if match := dumpHeading.FindStringSubmatch(text); match != nil {
		return containerIdentity(match[2], match[3], match[1]), true
	}
	if match := minikubeHeading.FindStringSubmatch(text); match != nil {
		id := containerIdentity("", "", match[1])
		id.container = true
		return id, true
	}
	if match := tailHeading.FindStringSubmatch(text); match != nil {
		return r.pathIdentity(match[1]), true
	}
	return identity{}, strings.HasPrefix(text, "==== END logs for container ")
}

// cleanName makes a name that is safe anywhere out of one that a file or a wrapper chose.
func cleanName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_' {
			return r
		}
		return '-'
	}, name)
	return strings.Trim(name[:min(len(name), v1alpha1.MaxNameLength)], "-")
}
