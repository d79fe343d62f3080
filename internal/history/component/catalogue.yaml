# Well-known projects. A glob with a slash is on namespace/service, and one without on an API group. Each needs one whole
# word that has no wildcard.
#
#   name     What the component is called.
#   aliases  Other names for exactly this project.
#   proof    What cannot be there unless the project is installed. A gate opens on these, so keep them narrow. Where the
#            globs of two projects match, the longer one wins.
#   brings   What belongs to the project if it is installed, and proves nothing by itself.
#   resources     What tells the project from others with the same API group. Only saved logs are judged by these.
#   distribution  It comes with Kubernetes itself, so no other project brings it along.

# Distributions
- name: k3s
  aliases: [cattle]
  distribution: true
  proof: [k3s.cattle.io, helm.cattle.io]

# Networking
- name: antrea
  proof: ["*.antrea.io", "*/antrea"]
- name: aws-vpc-cni
  aliases: [amazon-vpc-cni]
  proof: [crd.k8s.amazonaws.com]
- name: calico
  proof: [crd.projectcalico.org, projectcalico.org, "*/calico-typha", "*/calico-api"]
  brings: ["calico-system/*", "calico-apiserver/*"]
- name: tigera-operator
  proof: [operator.tigera.io]
- name: cilium
  proof: [cilium.io, "*/cilium-agent", "*/cilium-envoy", "*/cilium-operator", "*/hubble-peer"]
  brings: ["*/hubble-*", "*/cilium-ingress", "*/clustermesh-apiserver*"]
# CoreDNS keeps the name of the Service of kube-dns, so a Service cannot tell the two apart.
- name: coredns
  aliases: [kube-dns]
  proof: [kube-system/kube-dns, kube-system/coredns, kube-system/rke2-coredns-rke2-coredns]
- name: external-dns
  proof: [externaldns.k8s.io, "*/external-dns", "*/*-external-dns"]
- name: kube-ovn
  proof: [kubeovn.io, "*/kube-ovn-controller", "*/kube-ovn-cni"]
  brings: ["*/kube-ovn-*", "kube-system/ovn-*"]
- name: metallb
  proof: [metallb.io, "*/metallb-webhook-service"]
  brings: ["metallb-system/*", frrk8s.metallb.io]
- name: multus
  aliases: [multus-cni]
  proof: [k8s.cni.cncf.io]
- name: network-policy-api
  proof: [policy.networking.k8s.io]
- name: nmstate
  aliases: [kubernetes-nmstate]
  proof: [nmstate.io, "*/nmstate-webhook"]
- name: node-local-dns
  proof: ["*/node-local-dns", "*/kube-dns-upstream"]
- name: ovn-kubernetes
  proof: [k8s.ovn.org]
  brings: ["ovn-kubernetes/*"]
- name: sriov-network-operator
  proof: [sriovnetwork.openshift.io]
- name: submariner
  proof: [submariner.io]
  brings: ["submariner-operator/*"]
- name: tailscale-operator
  proof: [tailscale.com]
- name: whereabouts
  proof: [whereabouts.cni.cncf.io]

# Ingress and gateways
- name: apisix-ingress-controller
  proof: [apisix.apache.org, "*/apisix-ingress-controller", "*/*-apisix-ingress-controller"]
- name: aws-load-balancer-controller
  proof: [elbv2.k8s.aws, "*/aws-load-balancer-webhook-service"]
  brings: [gateway.k8s.aws, aga.k8s.aws]
- name: contour
  proof: [projectcontour.io, "*/contour", "*/*-contour"]
  brings: ["projectcontour/*", "*/contour-envoy"]
- name: emissary-ingress
  aliases: [emissary]
  proof: [getambassador.io, "*/emissary-ingress", "*/emissary-apiext"]
  brings: ["*/emissary-ingress-*"]
- name: envoy-gateway
  proof: [gateway.envoyproxy.io, "*/envoy-gateway"]
- name: gateway-api
  proof: [gateway.networking.k8s.io, gateway.networking.x-k8s.io]
- name: haproxy-ingress
  proof:
    - ingress.v1.haproxy.org
    - ingress.v3.haproxy.org
    - "*/haproxy-ingress"
    - "*/*-haproxy-ingress"
    - "*/haproxy-kubernetes-ingress"
- name: ingress-nginx
  proof:
    - "*/ingress-nginx-controller"
    - "*/*-ingress-nginx-controller"
    - "*/ingress-nginx-controller-admission"
    - "*/*-ingress-nginx-controller-admission"
  brings: ["*/ingress-nginx-*", "*/*-ingress-nginx-*"]
- name: kgateway
  proof: [gateway.kgateway.dev, "*/kgateway"]
- name: kong
  proof:
    - configuration.konghq.com
    - "*/kong-proxy"
    - "*/*-kong-proxy"
    - "*/kong-validation-webhook"
    - "*/*-kong-validation-webhook"
  brings: ["*/*-kong-*", "*/kong-*"]
- name: nginx-gateway-fabric
  proof: [gateway.nginx.org, "*/nginx-gateway-fabric", "*/*-nginx-gateway-fabric"]
- name: nginx-ingress
  proof: [k8s.nginx.org]
  brings: [appprotect.f5.com, appprotectdos.f5.com, externaldns.nginx.org, "*/*-nginx-ingress-controller"]
- name: traefik
  proof: [traefik.io, traefik.containo.us, "*/traefik"]
  brings: [hub.traefik.io, "*/traefik-*"]

# Service meshes
- name: consul
  proof:
    - consul.hashicorp.com
    - "*/consul-server"
    - "*/*-consul-server"
    - "*/consul-connect-injector"
    - "*/*-consul-connect-injector"
  brings: ["*/consul-*"]
- name: istio
  proof: ["*.istio.io", "*/istiod", "*/istiod-*"]
  brings: ["*/istio-ingressgateway", "*/istio-egressgateway"]
- name: kiali
  proof: [kiali.io, "*/kiali"]
- name: kuma
  proof: [kuma.io, "*/kuma-control-plane"]
- name: linkerd
  proof: [linkerd.io, "*.linkerd.io", "*/linkerd-identity", "*/linkerd-dst", "*/linkerd-proxy-injector"]
  brings: ["linkerd/*"]

# Storage
- name: aws-ebs-csi-driver
  proof: ["*/ebs-csi-controller"]
  brings: ["*/ebs-csi-node"]
- name: ceph-csi-cephfs
  proof: ["*/ceph-csi-cephfs-*"]
- name: ceph-csi-operator
  proof: [csi.ceph.io]
- name: ceph-csi-rbd
  proof: ["*/ceph-csi-rbd-*"]
- name: csi-addons
  proof: [csiaddons.openshift.io]
  brings: [replication.storage.openshift.io]
- name: external-snapshotter
  proof:
    - snapshot.storage.k8s.io
    - groupsnapshot.storage.k8s.io
    - "*/snapshot-controller"
    - "*/snapshot-validation-service"
  brings: ["*/*snapshot-validation-webhook"]
- name: longhorn
  proof: [longhorn.io, "*/longhorn-backend", "*/longhorn-admission-webhook"]
  brings: ["longhorn-system/*"]
- name: minio-operator
  proof: [minio.min.io, sts.min.io, job.min.io]
  brings: ["minio-operator/*"]
- name: openebs
  proof: [openebs.io, "*.openebs.io"]
  brings: ["openebs/*"]
- name: piraeus-operator
  aliases: [piraeus]
  proof: [piraeus.io]
  brings: [internal.linstor.linbit.com, "piraeus-datastore/*"]
- name: portworx
  proof: [core.libopenstorage.org, "*/portworx-service", "*/portworx-api"]
  brings: ["*.libopenstorage.org", portworx.io]
- name: rook
  aliases: [rook-ceph]
  proof: [ceph.rook.io]
  brings: [objectbucket.io, "*/rook-ceph-mgr*", "*/rook-ceph-mon-*", "*/rook-ceph-exporter"]
- name: secrets-store-csi-driver
  proof: [secrets-store.csi.x-k8s.io]
- name: topolvm
  proof: [topolvm.io, "*/topolvm-controller", "*/*-topolvm-controller"]
- name: trident
  proof: [trident.netapp.io, "*/trident-csi"]
- name: velero
  proof: [velero.io, "*/velero"]
- name: vsphere-csi-driver
  proof: [cns.vmware.com, "*/vsphere-csi-controller"]

# Certificates and secrets
- name: approver-policy
  aliases: [cert-manager-approver-policy]
  proof: [policy.cert-manager.io, "*/cert-manager-approver-policy"]
- name: cert-manager
  proof:
    - cert-manager.io
    - acme.cert-manager.io
    - "*/cert-manager"
    - "*/*-cert-manager"
    - "*/cert-manager-webhook"
    - "*/*-cert-manager-webhook"
    - "*/cert-manager-cainjector"
    - "*/*-cert-manager-cainjector"
- name: external-secrets
  aliases: [external-secrets-operator]
  proof: [external-secrets.io, "*.external-secrets.io", "*/external-secrets-webhook", "*/*-external-secrets-webhook"]
  brings: ["*/external-secrets-*"]
- name: sealed-secrets
  proof: ["*/sealed-secrets", "*/sealed-secrets-controller"]
  brings: [bitnami.com, "*/sealed-secrets-*"]
- name: secretgen-controller
  aliases: [secretgen]
  proof: [secretgen.carvel.dev, secretgen.k14s.io]
- name: spire
  proof: [spire.spiffe.io, "*/spire-server"]
  brings: ["*/spire-*"]
- name: trust-manager
  proof: [trust.cert-manager.io, "*/trust-manager", "*/*-trust-manager"]
  brings: ["*/trust-manager-metrics"]
- name: vault
  proof: ["*/vault", "*/vault-active", "*/vault-agent-injector-svc"]
  brings: ["*/vault-internal", "*/vault-standby", "*/vault-ui"]
- name: vault-secrets-operator
  proof: [secrets.hashicorp.com]
  brings: ["*/vault-secrets-operator-*"]

# Policy and security
- name: capsule
  proof: [capsule.clastix.io, "*/capsule-webhook-service"]
  brings: ["capsule-system/*"]
- name: falco
  proof: ["*/falco", "*/falco-metrics"]
  brings: ["*/falco-*"]
- name: gatekeeper
  aliases: [opa-gatekeeper]
  proof: ["*.gatekeeper.sh", "*/gatekeeper-webhook-service"]
  brings: ["gatekeeper-system/*"]
- name: keycloak-operator
  proof: [k8s.keycloak.org, "*/keycloak-operator"]
- name: kubewarden
  proof: [policies.kubewarden.io, "*/kubewarden-controller-webhook-service"]
  brings: ["kubewarden/*"]
- name: kyverno
  proof: [kyverno.io, "*.kyverno.io", "*/kyverno-svc", "*/*-kyverno-svc"]
  brings: [wgpolicyk8s.io, openreports.io, "*/kyverno-*"]
- name: policy-controller
  aliases: [sigstore-policy-controller]
  proof: [policy.sigstore.dev]
  brings: ["cosign-system/*"]
- name: tetragon
  proof: ["*/tetragon", "*/tetragon-operator-metrics"]
- name: trivy-operator
  proof: [aquasecurity.github.io, "*/trivy-operator"]

# GitOps and delivery
- name: argo-cd
  aliases: [argocd]
  proof: ["*/argocd-server", "*/*-argocd-server", "*/argocd-repo-server", "*/*-argocd-repo-server"]
  brings: [argoproj.io, "*/argocd-*", "*/*-argocd-*"]
  resources: [applications.argoproj.io, applicationsets.argoproj.io, appprojects.argoproj.io]
- name: argo-events
  proof: ["*/argo-events-controller-manager-metrics", argo-events/events-webhook]
  brings: [argoproj.io]
  resources: [eventbus.argoproj.io, eventsources.argoproj.io, sensors.argoproj.io]
- name: argo-rollouts
  proof:
    - "*/argo-rollouts-metrics"
    - "*/*-argo-rollouts-metrics"
    - "*/argo-rollouts-dashboard"
    - "*/*-argo-rollouts-dashboard"
  brings: [argoproj.io]
  resources: [rollouts.argoproj.io]
- name: argo-workflows
  proof: ["*/argo-workflows-server", "*/*-argo-workflows-server", "*/argo-server"]
  brings: [argoproj.io]
  resources: [workflows.argoproj.io, workflowtemplates.argoproj.io]
- name: crossplane
  proof: [apiextensions.crossplane.io, pkg.crossplane.io, "*/crossplane-webhooks"]
  brings: [ops.crossplane.io, protection.crossplane.io, secrets.crossplane.io]
- name: flagger
  proof: [flagger.app]
- name: fleet
  proof: [fleet.cattle.io]
  brings: ["cattle-fleet-system/*"]
- name: flux
  aliases: [fluxcd, flux2]
  proof: ["*.toolkit.fluxcd.io", flux-system/source-controller, flux-system/notification-controller]
  brings: [flux-system/webhook-receiver]
- name: flux-operator
  proof: [fluxcd.controlplane.io, "*/flux-operator"]
- name: kapp-controller
  proof: [kappctrl.k14s.io, packaging.carvel.dev, "*.packaging.carvel.dev"]
  brings: ["kapp-controller/*"]
- name: kargo
  proof: [kargo.akuity.io, "*/kargo-api"]
  brings: ["*/kargo-*"]
- name: olm
  aliases: [operator-lifecycle-manager]
  proof: [operators.coreos.com, packages.operators.coreos.com]
  brings: ["*/packageserver-service"]
- name: rancher
  proof: [management.cattle.io, cattle-system/rancher]
  brings: ["*.cattle.io", "cattle-system/*"]
- name: tekton
  aliases: [tekton-pipelines]
  proof: [tekton.dev, resolution.tekton.dev, "*/tekton-pipelines-webhook", "*/tekton-pipelines-controller"]
  brings: ["*/tekton-events-controller"]
- name: tekton-triggers
  proof: [triggers.tekton.dev, "*/tekton-triggers-*"]

# Monitoring
- name: custom-metrics-api
  proof: [custom.metrics.k8s.io]
- name: datadog
  proof: [datadoghq.com, "*/datadog-cluster-agent", "*/*-datadog-cluster-agent"]
  brings: ["*/datadog", "*/datadog-*"]
- name: external-metrics-api
  proof: [external.metrics.k8s.io]
- name: fluent-operator
  proof: [fluentbit.fluent.io, fluentd.fluent.io]
- name: grafana-operator
  proof: [grafana.integreatly.org]
  brings: ["*/grafana-operator-*"]
- name: jaeger-operator
  proof: [jaegertracing.io, "*/jaeger-operator-*"]
- name: kube-prometheus-stack
  proof:
    - "*/kube-prometheus-stack-operator"
    - "*/*-kube-prometheus-stack-operator"
    - "*/kube-prometheus-stack-prometheus"
    - "*/*-kube-prometheus-stack-prometheus"
    - "*/*-kube-prometheus-operator"
    - "*/*-kube-prom-operator"
  brings: [monitoring.coreos.com, "*/kube-prometheus-stack-*", "*/*-kube-prometheus-*", "*/*-kube-prom-*"]
- name: kube-state-metrics
  proof: ["*/kube-state-metrics", "*/*-kube-state-metrics"]
- name: kubernetes-dashboard
  proof: ["*/kubernetes-dashboard", "*/kubernetes-dashboard-web"]
  brings: ["kubernetes-dashboard/*", "*/dashboard-metrics-scraper"]
- name: logging-operator
  proof: [logging.banzaicloud.io, "*/logging-operator"]
  brings: [logging-extensions.banzaicloud.io]
- name: loki
  proof: ["*/loki", "*/*-loki", "*/loki-gateway", "*/loki-memberlist"]
  brings: ["*/loki-*"]
- name: metrics-api
  proof: [metrics.k8s.io]
- name: metrics-server
  proof: ["*/metrics-server", "*/rke2-metrics-server"]
  brings: [metrics.k8s.io]
- name: node-exporter
  aliases: [prometheus-node-exporter]
  proof: ["*/node-exporter", "*/*-node-exporter"]
- name: opentelemetry-operator
  proof:
    - opentelemetry.io
    - "*/opentelemetry-operator"
    - "*/*-opentelemetry-operator"
    - "*/opentelemetry-operator-webhook"
    - "*/*-opentelemetry-operator-webhook"
  brings: ["*/opentelemetry-operator-*"]
- name: prometheus-adapter
  proof: ["*/prometheus-adapter", "*/*-prometheus-adapter"]
  brings: [metrics.k8s.io, custom.metrics.k8s.io, external.metrics.k8s.io]
- name: prometheus-operator
  proof: [monitoring.coreos.com, "*/prometheus-operator"]
- name: victoria-metrics-operator
  proof: [operator.victoriametrics.com, "*/victoria-metrics-operator", "*/*-victoria-metrics-operator"]

# Scaling, scheduling and nodes
- name: cluster-autoscaler
  proof: ["*/cluster-autoscaler", "*/*-cluster-autoscaler"]
- name: gpu-operator
  aliases: [nvidia-gpu-operator]
  proof: [nvidia.com, "*/gpu-operator"]
  brings: ["gpu-operator/*"]
- name: jobset
  proof: [jobset.x-k8s.io, "*/jobset-webhook-service"]
  brings: ["jobset-system/*"]
- name: karpenter
  proof: [karpenter.sh, karpenter.k8s.aws, karpenter.azure.com, "*/karpenter"]
- name: keda
  proof: [keda.sh, eventing.keda.sh, "*/keda-operator", "*/keda-admission-webhooks"]
  brings: [external.metrics.k8s.io, "*/keda-operator-*", "*/keda-metrics-apiserver"]
- name: kueue
  proof: [kueue.x-k8s.io, visibility.kueue.x-k8s.io, "*/kueue-webhook-service"]
  brings: ["kueue-system/*"]
- name: node-feature-discovery
  aliases: [nfd]
  proof: [nfd.k8s-sigs.io, "*/node-feature-discovery-master", "*/*-node-feature-discovery-master"]
- name: openkruise
  aliases: [kruise]
  proof: ["*.kruise.io", "*/kruise-webhook-service"]
- name: system-upgrade-controller
  proof: [upgrade.cattle.io]
- name: vertical-pod-autoscaler
  aliases: [vpa]
  proof: [autoscaling.k8s.io, "*/vpa-webhook", "*/*-vpa-webhook"]
- name: volcano
  proof: ["*.volcano.sh", "*/volcano-admission-service"]
  brings: ["volcano-system/*"]

# Operators of databases and brokers. The Services that they make for their users are not listed.
- name: cass-operator
  proof: [cassandra.datastax.com, "*/cass-operator-webhook-service", "*/*-cass-operator-webhook-service"]
  brings: [control.k8ssandra.io]
- name: clickhouse-operator
  proof: [clickhouse.altinity.com, clickhouse-keeper.altinity.com, "*/clickhouse-operator-metrics"]
- name: cloudnative-pg
  aliases: [cnpg]
  proof: [postgresql.cnpg.io, "*/cnpg-webhook-service"]
- name: cockroach-operator
  proof: [crdb.cockroachlabs.com, "*/cockroach-operator-webhook-service"]
- name: crunchy-postgres-operator
  aliases: [pgo]
  proof: [postgres-operator.crunchydata.com]
- name: eck-operator
  aliases: [eck, elastic-operator]
  proof: ["*.k8s.elastic.co", "*/elastic-webhook-server", "*/elastic-operator-webhook"]
- name: mariadb-operator
  proof: [k8s.mariadb.com, "*/mariadb-operator-webhook", "*/*-mariadb-operator-webhook"]
  brings: ["*/mariadb-operator-*"]
- name: mongodb-community-operator
  proof: [mongodbcommunity.mongodb.com]
- name: mysql-operator
  proof: [mysql.oracle.com, "*/mysql-operator"]
- name: opensearch-operator
  proof: [opensearch.opster.io]
  brings: ["*/opensearch-operator-*"]
- name: percona-mongodb-operator
  aliases: [psmdb-operator]
  proof: [psmdb.percona.com]
- name: percona-postgresql-operator
  proof: [pgv2.percona.com]
- name: percona-xtradb-cluster-operator
  aliases: [pxc-operator]
  proof: [pxc.percona.com, "*/percona-xtradb-cluster-operator"]
- name: rabbitmq-operator
  proof:
    - rabbitmq.com
    - "*/messaging-topology-operator-webhook"
    - "*/*-messaging-topology-operator-webhook"
    - "*/rabbitmq-cluster-operator*"
  brings: [rabbitmq-system/webhook-service, "*/rabbitmq-messaging-topology-operator-*"]
- name: redis-operator
  proof: [redis.redis.opstreelabs.in, databases.spotahome.com, "*/redis-operator"]
- name: scylla-operator
  proof: [scylla.scylladb.com, "*/scylla-operator-webhook"]
- name: strimzi
  aliases: [strimzi-kafka-operator]
  proof: [kafka.strimzi.io, core.strimzi.io]
- name: tidb-operator
  proof: [pingcap.com]
- name: zalando-postgres-operator
  proof: [acid.zalan.do]

# Cluster API. Providers share their API groups, so those prove none of them.
- name: cluster-api
  aliases: [capi]
  proof: [cluster.x-k8s.io, addons.cluster.x-k8s.io, runtime.cluster.x-k8s.io, "*/capi-webhook-service"]
  brings: [clusterctl.cluster.x-k8s.io, ipam.cluster.x-k8s.io]
- name: cluster-api-bootstrap-kubeadm
  proof: ["*/capi-kubeadm-bootstrap-webhook-service"]
  brings: [bootstrap.cluster.x-k8s.io]
- name: cluster-api-control-plane-kubeadm
  proof: ["*/capi-kubeadm-control-plane-webhook-service"]
  brings: [controlplane.cluster.x-k8s.io]
- name: cluster-api-operator
  aliases: [capi-operator]
  proof: [operator.cluster.x-k8s.io, "*/capi-operator-webhook-service"]
- name: cluster-api-provider-aws
  aliases: [capa]
  proof: ["*/capa-webhook-service"]
  brings: [infrastructure.cluster.x-k8s.io]
- name: cluster-api-provider-azure
  aliases: [capz]
  proof: ["*/capz-webhook-service"]
  brings: [infrastructure.cluster.x-k8s.io]
- name: cluster-api-provider-docker
  aliases: [capd]
  proof: ["*/capd-webhook-service"]
  brings: [infrastructure.cluster.x-k8s.io]
- name: cluster-api-provider-gcp
  aliases: [capg]
  proof: ["*/capg-webhook-service"]
  brings: [infrastructure.cluster.x-k8s.io]
- name: cluster-api-provider-metal3
  aliases: [capm3]
  proof: ["*/capm3-webhook-service"]
  brings: [infrastructure.cluster.x-k8s.io]
- name: cluster-api-provider-openstack
  aliases: [capo]
  proof: ["*/capo-webhook-service"]
  brings: [infrastructure.cluster.x-k8s.io]
- name: cluster-api-provider-vsphere
  aliases: [capv]
  proof: ["*/capv-webhook-service"]
  brings: [infrastructure.cluster.x-k8s.io]
- name: baremetal-operator
  proof: [metal3.io, "*/baremetal-operator-webhook-service"]
- name: openstack-resource-controller
  aliases: [orc]
  proof: [openstack.k-orc.cloud]
  brings: ["orc-system/*"]

# Workloads
- name: actions-runner-controller
  proof: [actions.github.com, actions.summerwind.dev]
  brings: ["*/actions-runner-controller-*"]
- name: cdi
  aliases: [containerized-data-importer]
  proof: [cdi.kubevirt.io, "*.cdi.kubevirt.io", "*/cdi-api"]
  brings: ["*/cdi-*"]
- name: chaos-mesh
  proof: [chaos-mesh.org, "*/chaos-mesh-controller-manager"]
  brings: ["*/chaos-dashboard", "*/chaos-daemon"]
- name: dapr
  proof: [dapr.io, "*/dapr-sidecar-injector", "*/dapr-api"]
  brings: ["dapr-system/*"]
- name: knative-eventing
  proof: [eventing.knative.dev, messaging.knative.dev, flows.knative.dev, "*/eventing-webhook"]
  brings: [sources.knative.dev, sinks.knative.dev, "knative-eventing/*"]
- name: knative-serving
  proof: [serving.knative.dev, knative-serving/webhook]
  brings: ["*.internal.knative.dev", "knative-serving/*"]
- name: kserve
  proof: [serving.kserve.io, "*/kserve-webhook-server-service"]
  brings: ["*/kserve-*"]
- name: kuberay
  aliases: [kuberay-operator]
  proof: [ray.io, "*/kuberay-operator"]
- name: kubevirt
  proof: [kubevirt.io, subresources.kubevirt.io, "*/virt-api"]
  brings: ["*.kubevirt.io", "*/kubevirt-*", "*/virt-exportproxy"]
- name: spark-operator
  proof: [sparkoperator.k8s.io, "*/spark-operator-webhook-svc", "*/*-spark-operator-webhook-svc"]
