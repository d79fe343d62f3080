apiVersion: v2
name: bootreport
description: Reports how a cluster came up, from kube-apiserver's log, and gates rollouts on it.
type: application
version: 0.1.0
