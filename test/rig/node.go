package rig

import (
	"fmt"
	"os"

	"github.com/bootreport/bootreport/test/kubelet"
)

// NewNode starts a kubelet stand-in, named cp1, cp2 and so on, for pods whose logs the caller writes.
func (c *Cluster) NewNode() *kubelet.Kubelet {
	node := kubelet.Start(fmt.Sprint("cp", c.nodes.Add(1)))
	c.onStop(node.Close)
	return node
}

// staticPod adds a pod whose log is whatever is appended to the file at the returned path.
func (c *Cluster) staticPod(node *kubelet.Kubelet, component string) (*kubelet.Pod, string, error) {
	pod := node.AddPod(component, kubelet.NewLog(maxLogBytes))
	output, err := os.Create(c.path(pod.Name + ".log"))
	if err != nil {
		return nil, "", err
	}
	stop := pod.Log.Feed(output)
	c.onStop(func() {
		stop()
		_ = output.Close()
	})
	return pod, output.Name(), nil
}
