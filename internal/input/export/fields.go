package export

import "bytes"

// field is what a key or a column holds.
type field int

const (
	otherField field = iota
	textField
	timeField
	namespaceField
	podField
	containerField
	// categoryField is the container in AKS, and something else everywhere else.
	categoryField
	hostField
	programField
	clusterField
	// clusterPathField is Azure's resource ID or CloudWatch's log group, which need not be a cluster's.
	clusterPathField
	// resourceField has the labels of a Cloud Logging entry.
	resourceField
	// tableField is what Azure's CLI adds to each row of a query's answer.
	tableField
	// GKE takes klog's header off, and puts its parts in fields.
	fileField
	severityField
	// labelField names the valueField beside it, as in CloudWatch's {"field": "@message", "value": "..."}.
	labelField
	valueField
	// These mark an object as a whole: a record of a JSON log, an audit event, a Kubernetes object.
	callerField
	auditField
	apiVersionField
)

func (f field) mayNameCluster() bool {
	return f == clusterField || f == clusterPathField || f == resourceField
}

// fields are the names that vendors use, in lower case and without punctuation. One may also be a key with its parent,
// so that "podname" is pod_name, PodName and {"pod": {"name": ...}}. The text is also found under a name that is not here.
var fields = map[string]field{
	"log": textField, "logs": textField, "message": textField, "line": textField, "textpayload": textField,
	"raw": textField, "body": textField, "content": textField, "logmessage": textField, "logentry": textField,

	"time": timeField, "timestamp": timeField, "date": timeField, "timegenerated": timeField,
	"timegeneratedutc": timeField, "realtimetimestamp": timeField, "timeunixnano": timeField, "tsns": timeField,

	"namespace": namespaceField, "namespacename": namespaceField, "podnamespace": namespaceField,
	"pod": podField, "pods": podField, "podname": podField,
	"container": containerField, "containername": containerField, "category": categoryField,
	"host": hostField, "hostname": hostField, "componentlocation": hostField,
	"logstream": programField, "logstreamname": programField, "componentname": programField, "syslogidentifier": programField,

	"cluster": clusterField, "clustername": clusterField, "k8sclustername": clusterField, "resource": resourceField,
	"resourceid": clusterPathField, "loggroup": clusterPathField, "loggroupname": clusterPathField,

	"sourcelocationfile": fileField, "sourcelocationline": otherField, "severity": severityField,
	"tablename": tableField, "field": labelField, "value": valueField,
	"caller": callerField, "auditid": auditField, "protopayload": auditField, "apiversion": apiVersionField,
}

// name is a key or a column's heading in the form of fields. A longer one is cut, and is then none of them.
type name struct {
	letters [24]byte
	length  int
}

// namesOf returns the name of a key, and that of its parent. A key such as "kubernetes.pod.name" has its own.
func namesOf(key []byte, parent name) (name, name) {
	if dot := bytes.LastIndexByte(key, '.'); dot >= 0 {
		parent, _ = namesOf(key[:dot], name{})
		key = key[dot+1:]
	}
	var own name
	for _, c := range key {
		if lower := c | 0x20; (lower-'a' < 26 || c-'0' < 10) && own.length < len(own.letters) {
			own.letters[own.length] = lower
			own.length++
		}
	}
	return own, parent
}

// position stands for the name of a value that has none.
func position(i int) name { return name{letters: [24]byte{'#', byte(i)}, length: 2} }

func fieldOf(own, parent name) field {
	var buffer [2 * len(name{}.letters)]byte
	both := append(append(buffer[:0], parent.letters[:parent.length]...), own.letters[:own.length]...)
	if f, known := fields[string(both)]; known {
		return f
	}
	return fields[string(both[parent.length:])]
}
