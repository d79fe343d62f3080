apiVersion: v2
name: bootreport-gate
description: A ClusterBootstrapReport that "helm install --wait" waits for. It needs the bootreport operator.
version: 0.1.0
