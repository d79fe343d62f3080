package signal

import (
	"testing"

	"github.com/bootreport/bootreport/internal/evidence"
)

func version(s float64, v string) string { return klog(s, "server.go", "Version: "+v) }

func serving(s float64) string { return klog(s, "secure_serving.go", "Serving securely on [::]:6443") }

func hooksRan(s float64) string {
	return klog(s, "storage_scheduling.go", "all system priority classes are created successfully or already exist.")
}

func createdClass(s float64) string {
	return klog(s, "storage_scheduling.go", "created PriorityClass system-node-critical with value 2000001000")
}

func shutdown(s float64) string {
	return klog(s, "controller.go", "Shutting down kubernetes service endpoint reconciler")
}

func flagLine(text string) string { return klog(0, "flags.go", "FLAG: "+text) }

func TestProcess(t *testing.T) {
	runCases(t, evidence.Origin{}, map[string]logCase{
		"a first boot and a restart": {
			[]string{
				version(0, "v1.30.3+k3s1"), serving(1), createdClass(2), createdClass(2), hooksRan(2), allocated(3, "default/kubernetes"), shutdown(4),
				version(5, "v1.31.0"), serving(6), hooksRan(7),
			},
			[]evidence.Fact{
				evidence.Started{At: at(0), Version: "v1.30.3+k3s1"}, evidence.Tracing{At: at(0)}, evidence.Serving{At: at(1)}, evidence.FirstBoot{At: at(2)}, evidence.Stopping{At: at(4)},
				evidence.Started{At: at(5), Version: "v1.31.0"}, evidence.Serving{At: at(6)},
			},
		},
		"the kubernetes Service made again after a restart": {
			[]string{hooksRan(0), allocated(60, "default/kubernetes")}, nil,
		},
		"a start whose first lines are gone": {
			[]string{shutdown(0), serving(9), allocated(10, "default/kubernetes")},
			[]evidence.Fact{evidence.Stopping{At: at(0)}, evidence.Serving{At: at(9)}, evidence.FirstBoot{At: at(10)}},
		},
		"-v=2 traces, until a start without it": {
			[]string{flagLine(`--v="2"`), flagLine(`--vmodule=""`), version(0, "v1.34.3"), version(9, "v1.34.3")},
			[]evidence.Fact{evidence.Started{At: at(0), Version: "v1.34.3"}, evidence.Tracing{At: at(0)}, evidence.Started{At: at(9), Version: "v1.34.3"}},
		},
		"-v=1 does not trace": {
			[]string{flagLine(`--v="1"`), flagLine(`--vmodule="healthz=2"`), version(0, "v1.34.3")},
			[]evidence.Fact{evidence.Started{At: at(0), Version: "v1.34.3"}},
		},
		"vmodule traces": {
			[]string{flagLine(`--v="1"`), flagLine(`--vmodule="healthz=2,trace=2"`), version(0, "v1.34.3")},
			[]evidence.Fact{evidence.Started{At: at(0), Version: "v1.34.3"}, evidence.Tracing{At: at(0)}},
		},
		"other components": {
			[]string{
				klog(0, "controllermanager.go", "Version: v1.30.3"),
				klog(0, "secure_serving.go", "Serving securely on 127.0.0.1:10257"),
				klog(0, "default_servicecidr_controller.go", "Shutting down kubernetes-service-cidr-controller"),
			}, nil,
		},
		"a version that is not one": {[]string{version(0, "v1.30<script>"), version(0, "v2.1.0")}, nil},
	})
}
