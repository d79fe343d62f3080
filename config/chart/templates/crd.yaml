# Generated from config/crd/bases/*.yaml by "make generate". DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterbootstrapreports.bootreport.dev
spec:
  group: bootreport.dev
  names:
    kind: ClusterBootstrapReport
    listKind: ClusterBootstrapReportList
    plural: clusterbootstrapreports
    shortNames:
    - cbr
    singular: clusterbootstrapreport
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - description: A latched gate counts only what it judges.
      jsonPath: .status.summary.components
      name: Components
      type: integer
    - description: A latched gate counts only what it judges.
      jsonPath: .status.summary.webhookGaps
      name: Webhook gaps
      type: integer
    - description: A latched gate counts only what it judges.
      jsonPath: .status.summary.openWebhookGaps
      name: Open gaps
      priority: 1
      type: integer
    - description: A latched gate counts only what it judges.
      jsonPath: .status.summary.etcdEpisodes
      name: Etcd episodes
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - description: The root that blocks most.
      jsonPath: .status.stuck[0].root
      name: Stuck on
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterBootstrapReport tells how a cluster came up: which components were
          installed in what order, which webhooks were called before they could
          answer, and when etcd was slow. The lists in its status are history. Its
          conditions are the present, and a rollout can wait on them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: |-
              spec says what Ready means for this report. An empty spec gives an
              overview of the whole cluster.
            properties:
              components:
                default: {}
                description: |-
                  components sets how components are named and what ComponentsInstalled
                  waits for.
                properties:
                  expected:
                    description: |-
                      expected lists what must be installed. An entry is any of a component's
                      names, an API group, or a Service as namespace/name; * and ? are
                      wildcards. Installed means registered with the apiserver, not running.
                    items:
                      maxLength: 253
                      pattern: ^[A-Za-z0-9*?._:/-]+$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  rules:
                    description: |-
                      rules name components. They beat labels and the built-in grouping, and the
                      first rule that matches wins.
                    items:
                      description: ComponentRule gathers API groups and Services under
                        one name.
                      properties:
                        apiGroups:
                          description: apiGroups are globs on API group names, such
                            as *.example.com.
                          items:
                            maxLength: 253
                            pattern: ^[A-Za-z0-9*?._:/-]+$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: name is the component's name in the report.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                        services:
                          description: services are globs on namespace/name, such
                            as shop/*.
                          items:
                            maxLength: 253
                            pattern: ^[A-Za-z0-9*?._:/-]+$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: a rule needs apiGroups or services
                        rule: (has(self.apiGroups) && size(self.apiGroups) > 0) ||
                          (has(self.services) && size(self.services) > 0)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  settlePeriod:
                    default: 0s
                    description: settlePeriod is how long nothing new must have been
                      installed.
                    maxLength: 64
                    pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$
                    type: string
                type: object
              etcd:
                default: {}
                description: etcd sets the limits of EtcdHealthy.
                properties:
                  maxLatency:
                    default: 1s
                    description: |-
                      maxLatency is the wait on etcd from which a request counts as slow. The
                      default is Kubernetes' own objective for a call on a single object. At
                      least 600ms, because faster requests leave no evidence.
                    maxLength: 64
                    pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$
                    type: string
                    x-kubernetes-validations:
                    - message: maxLatency must be at least 600ms
                      rule: duration(self) >= duration('600ms')
                  minSlowRequests:
                    default: 3
                    description: |-
                      minSlowRequests is how many slow requests within the window make etcd
                      unhealthy. A request that timed out counts, whatever maxLatency is.
                    format: int64
                    maximum: 1000
                    minimum: 1
                    type: integer
                  window:
                    default: 1m
                    description: window is how far back EtcdHealthy looks. From 1s
                      to 1h.
                    maxLength: 64
                    pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$
                    type: string
                    x-kubernetes-validations:
                    - message: window must be from 1s to 1h
                      rule: duration(self) >= duration('1s') && duration(self) <=
                        duration('1h')
                type: object
              latch:
                description: |-
                  latch keeps Ready True once it has been True, until the report is armed
                  again. It arms itself when a judged webhook is registered anew, or the pod
                  template behind one changes. The other conditions go on showing the
                  present. It needs an expected list or a settlePeriod. The status then lists
                  and counts only what this report judges; a report with no latch has the
                  cluster's history.
                type: boolean
              readyWhen:
                default:
                - LogsAvailable
                - ComponentsInstalled
                - WebhooksReady
                - EtcdHealthy
                description: |-
                  readyWhen lists the conditions that must all be True for Ready. Leave
                  LogsAvailable out on clusters that have no kube-apiserver pod, such as
                  EKS, GKE, AKS and k3s. A condition whose expected list or settlePeriod is
                  set counts, listed here or not. InstallsHealthy is about every install in
                  the cluster, so only the default report has it without being asked.
                items:
                  enum:
                  - LogsAvailable
                  - ComponentsInstalled
                  - WebhooksReady
                  - WorkloadsReady
                  - InstallsHealthy
                  - EtcdHealthy
                  type: string
                maxItems: 6
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              revision:
                description: |-
                  revision is any text, such as a chart version. A change to it, as to any
                  part of the spec, arms the report again: earlier verdicts no longer count.
                  So does a new value of the annotation bootreport.dev/requestedAt.
                maxLength: 253
                type: string
              since:
                description: |-
                  since leaves history that ended before this time out of the lists and
                  counts. It does not affect conditions.
                format: date-time
                maxLength: 35
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])$
                type: string
              stableFor:
                default: 0s
                description: |-
                  stableFor is how long everything that is judged must have been ready and
                  unchanged, since the report was armed, before it becomes Ready. It covers
                  the moments in which a rollout has been applied but has not begun. At most
                  1h.
                maxLength: 64
                pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$
                type: string
                x-kubernetes-validations:
                - message: stableFor must be at most 1h
                  rule: duration(self) <= duration('1h')
              timeout:
                description: |-
                  timeout is how long the report may take to become Ready after it is
                  armed. After that the report is Stalled until what holds it has ended.
                  Unset means no limit.
                maxLength: 64
                pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$
                type: string
                x-kubernetes-validations:
                - message: timeout must be more than 0s
                  rule: duration(self) > duration('0s')
              until:
                description: |-
                  until leaves history that began after this time out of the lists and
                  counts. It does not affect conditions.
                format: date-time
                maxLength: 35
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])$
                type: string
              webhooks:
                default: {}
                description: webhooks sets what WebhooksReady judges.
                properties:
                  expected:
                    description: |-
                      expected lists the webhooks that must be registered and ready. If it is
                      set, only these are judged; add "*" to judge the others too. An entry is a
                      glob on a webhook's name, its configuration's name, its Service as
                      namespace/name, or its component. It needs at least one match, and all its
                      matches must be ready. An APIService is judged only if an entry other than
                      "*" matches it.
                    items:
                      maxLength: 253
                      pattern: ^[A-Za-z0-9*?._:/-]+$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  failOpen:
                    default: Block
                    description: |-
                      failOpen is Block if a broken webhook with failurePolicy Ignore blocks the
                      gate, since objects would be admitted unchecked, or Report if it does not.
                      A report with no latch lists it either way.
                    enum:
                    - Block
                    - Report
                    type: string
                  ignore:
                    description: |-
                      ignore lists webhooks that never block the gate, as globs like those of
                      expected, but not on components. A report with no latch still lists them.
                    items:
                      maxLength: 253
                      pattern: ^[A-Za-z0-9*?._:/-]+$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  quietPeriod:
                    default: 30s
                    description: |-
                      quietPeriod is how long a failed call that the operator cannot repeat makes
                      a webhook NotReady. After that it is Unverified, and still blocks the gate.
                      At most 5m.
                    maxLength: 64
                    pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$
                    type: string
                    x-kubernetes-validations:
                    - message: quietPeriod must be at most 5m
                      rule: duration(self) <= duration('5m')
                  unverified:
                    description: |-
                      unverified is Block or Allow for a webhook that the operator cannot check,
                      such as one with a URL or behind a NetworkPolicy. With Block it needs a
                      successful call. Unset means Block in a report that expects something. In
                      any other, such a webhook makes WebhooksReady Unknown, unless it has a URL.
                      Allow passes neither a fault nor a failed call: only ignore does.
                    enum:
                    - Allow
                    - Block
                    type: string
                  verify:
                    description: |-
                      verify is the least proof that makes a webhook Ready. Handshake: verified
                      TLS with its Service and each endpoint. Answer: it also answers a dry-run
                      review of a made-up object, which the operator sends. Call: the apiserver
                      has called it with success since the report was armed. Unset means Answer
                      in a report that expects something, and otherwise Handshake.
                    enum:
                    - Handshake
                    - Answer
                    - Call
                    type: string
                type: object
              workloads:
                description: workloads sets what WorkloadsReady waits for.
                properties:
                  expected:
                    description: |-
                      expected lists the Deployments, StatefulSets and DaemonSets that must be
                      rolled out, and the Jobs that must be complete. An entry is a glob on
                      namespace/name or Kind/namespace/name, or a component's name. It needs at
                      least one match, and all its matches must be ready. If the list is set,
                      WorkloadsReady is part of Ready.
                    items:
                      maxLength: 253
                      pattern: ^[A-Za-z0-9*?._:/-]+$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            type: object
            x-kubernetes-validations:
            - message: 'latch needs components.expected, webhooks.expected, workloads.expected
                or components.settlePeriod: otherwise the report would become Ready,
                and stay Ready, before anything is installed'
              rule: '!has(self.latch) || !self.latch || (has(self.components.expected)
                && size(self.components.expected) > 0) || (has(self.webhooks.expected)
                && size(self.webhooks.expected) > 0) || (has(self.workloads) && has(self.workloads.expected)
                && size(self.workloads.expected) > 0) || duration(self.components.settlePeriod)
                > duration(''0s'')'
            - message: since must be before until
              rule: '!has(self.since) || !has(self.until) || self.since < self.until'
            - message: WorkloadsReady in readyWhen needs workloads.expected
              rule: '!has(self.readyWhen) || !(''WorkloadsReady'' in self.readyWhen)
                || (has(self.workloads) && has(self.workloads.expected) && size(self.workloads.expected)
                > 0)'
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                message: Waiting for the bootreport operator to judge this report.
                reason: Pending
                status: Unknown
                type: Ready
              observedGeneration: -1
            description: |-
              status is what the evidence shows. Until the operator has judged the
              report it says Ready=Unknown, so that no tool takes a new report for a
              healthy one.
            properties:
              apiServers:
                description: |-
                  apiServers has one entry for each start of a kube-apiserver process,
                  oldest first. A latched gate has none.
                items:
                  description: APIServer is one start of a kube-apiserver process.
                  properties:
                    crashCause:
                      description: |-
                        crashCause is what its log shows behind the reason. For PostStartHookFailed
                        it is APINotServed, Undecryptable, Webhook, Certificate or Etcd. For
                        EtcdUnreachable it is Certificate, DNS or ConnectionRefused.
                      maxLength: 64
                      type: string
                    crashReason:
                      description: |-
                        crashReason is what its last error was about: InvalidFlag (also a feature
                        gate or an admission plugin), InvalidCertificate (or key), FileUnreadable,
                        EncryptionConfig, AuditConfig, AdmissionConfig, AuthConfig, PortInUse,
                        AddressUnusable (one that the node lacks, or of the wrong IP family),
                        EtcdUnreachable, PostStartHookFailed, DiskFull, TooManyOpenFiles,
                        LeaderElectionLost, Panic or FatalError (any other). From a saved journal it
                        may be what systemd said: OOMKilled, Killed, Exited.
                      maxLength: 64
                      type: string
                    crashSubject:
                      description: |-
                        crashSubject names the flag, feature gate, admission plugin, file, kind,
                        webhook or etcd member that the reason or the cause is about. It is never a
                        flag's value, except for the path of a file.
                      maxLength: 320
                      type: string
                    crashedAt:
                      description: crashedAt is when it ended without being asked
                        to, if the evidence says so.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    failedHook:
                      description: |-
                        failedHook is the post-start hook that failed, if it is one of Kubernetes'
                        own.
                      maxLength: 64
                      type: string
                    name:
                      description: name is the name of its pod, or the best name that
                        a saved log gives.
                      maxLength: 320
                      type: string
                    servingAt:
                      description: servingAt is when it began to serve.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    startedAt:
                      description: |-
                        startedAt is when it started. It is unset if the beginning of its log is
                        gone.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    stoppedAt:
                      description: |-
                        stoppedAt is when it began to shut down. A process that was killed has
                        none.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    version:
                      description: version is its Kubernetes version.
                      maxLength: 320
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              armedAt:
                description: |-
                  armedAt is when the operator first saw this generation or request, or the
                  install that undid its latch. spec.timeout and spec.stableFor count from
                  here.
                format: date-time
                pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                type: string
              command:
                description: |-
                  command is what record ran. criticalPath then covers exactly its time. The
                  operator writes none.
                properties:
                  endedAt:
                    description: endedAt is when it ended, or the time of the status
                      if it is ongoing.
                    format: date-time
                    pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                    type: string
                  exitStatus:
                    description: exitStatus is as a shell gives it. It is unset if
                      it is not known.
                    format: int64
                    type: integer
                  name:
                    description: name is that of its program, without the folder and
                      the arguments.
                    maxLength: 128
                    type: string
                  ongoing:
                    description: ongoing is true if it was not seen to end.
                    type: boolean
                  startUnknown:
                    description: |-
                      startUnknown is true if the recording does not say when the command started.
                      startedAt is then the start of the cluster that it created.
                    type: boolean
                  startedAt:
                    description: startedAt is when it started.
                    format: date-time
                    pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                    type: string
                required:
                - endedAt
                - startedAt
                type: object
              components:
                description: |-
                  components are in install order: preexisting ones first, then by
                  firstSeen. A latched gate has those that it expects, and those of its
                  webhooks and workloads.
                items:
                  description: Component is something that was installed, as an engineer
                    would name it.
                  properties:
                    aliases:
                      description: aliases are other names by which spec.components.expected
                        finds it.
                      items:
                        maxLength: 320
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    apiGroups:
                      description: apiGroups are the API groups that it registered.
                      items:
                        description: Evidence is one thing that a component brought.
                        properties:
                          firstSeen:
                            description: firstSeen is when it appeared.
                            format: date-time
                            pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                            type: string
                          name:
                            description: name is the API group, namespace/service
                              or configuration.
                            maxLength: 320
                            type: string
                          source:
                            description: |-
                              source says where firstSeen comes from: Log, Audit, Object (a
                              creationTimestamp, in whole seconds), or Replay (a restarted apiserver
                              listed it, so it is older than that).
                            maxLength: 64
                            type: string
                        required:
                        - firstSeen
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    firstSeen:
                      description: firstSeen is the time of its earliest evidence.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    firstUsed:
                      description: |-
                        firstUsed is when the first object of one of its kinds got past admission.
                        Only namespaced kinds show this.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    installedBy:
                      description: |-
                        installedBy is the user who created its first part. Only an audit log shows
                        this.
                      maxLength: 320
                      type: string
                    installedWith:
                      description: installedWith is the tool that this user ran, such
                        as helm.
                      maxLength: 320
                      type: string
                    lastSeen:
                      description: |-
                        lastSeen is when the newest of its API groups, Services and webhook
                        configurations was being installed.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    name:
                      description: name is unique within the report.
                      maxLength: 320
                      type: string
                    namedBy:
                      description: |-
                        namedBy says where the name comes from: Rule, Label, Catalogue, Owner or
                        Inference.
                      maxLength: 64
                      type: string
                    preexisting:
                      description: |-
                        preexisting is true if it was there before the evidence begins, so that
                        its place in the order is unknown.
                      type: boolean
                    readyAt:
                      description: |-
                        readyAt is when its workloads and webhooks were all ready for the first
                        time. It is unset if no workload is known to belong to it.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    removedAt:
                      description: removedAt is when the operator found the last of
                        its objects gone.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    services:
                      description: services are its Services, as namespace/name.
                      items:
                        description: Evidence is one thing that a component brought.
                        properties:
                          firstSeen:
                            description: firstSeen is when it appeared.
                            format: date-time
                            pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                            type: string
                          name:
                            description: name is the API group, namespace/service
                              or configuration.
                            maxLength: 320
                            type: string
                          source:
                            description: |-
                              source says where firstSeen comes from: Log, Audit, Object (a
                              creationTimestamp, in whole seconds), or Replay (a restarted apiserver
                              listed it, so it is older than that).
                            maxLength: 64
                            type: string
                        required:
                        - firstSeen
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    usedAPIGroups:
                      description: |-
                        usedAPIGroups are API groups known only from the first write of one of
                        their objects, because their registration is not in the evidence.
                      items:
                        description: Evidence is one thing that a component brought.
                        properties:
                          firstSeen:
                            description: firstSeen is when it appeared.
                            format: date-time
                            pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                            type: string
                          name:
                            description: name is the API group, namespace/service
                              or configuration.
                            maxLength: 320
                            type: string
                          source:
                            description: |-
                              source says where firstSeen comes from: Log, Audit, Object (a
                              creationTimestamp, in whole seconds), or Replay (a restarted apiserver
                              listed it, so it is older than that).
                            maxLength: 64
                            type: string
                        required:
                        - firstSeen
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    webhookConfigurations:
                      description: webhookConfigurations are its admission webhook
                        configurations.
                      items:
                        description: Evidence is one thing that a component brought.
                        properties:
                          firstSeen:
                            description: firstSeen is when it appeared.
                            format: date-time
                            pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                            type: string
                          name:
                            description: name is the API group, namespace/service
                              or configuration.
                            maxLength: 320
                            type: string
                          source:
                            description: |-
                              source says where firstSeen comes from: Log, Audit, Object (a
                              creationTimestamp, in whole seconds), or Replay (a restarted apiserver
                              listed it, so it is older than that).
                            maxLength: 64
                            type: string
                        required:
                        - firstSeen
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - firstSeen
                  - lastSeen
                  - name
                  type: object
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: |-
                  conditions are the present: Ready, LogsAvailable, ComponentsInstalled,
                  WebhooksReady, EtcdHealthy, WorkloadsReady if the spec expects workloads,
                  InstallsHealthy (in a latched gate, only if readyWhen names it), and Stalled
                  while it is True. A condition whose evidence is missing is Unknown.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              coverage:
                description: |-
                  coverage says what the evidence reaches, and what it cannot show. A
                  latched gate claims no stretch of history, so it has only
                  etcdLatencySources and blindSpots.
                properties:
                  blindSpots:
                    description: blindSpots say what this evidence cannot show, and
                      how to change that.
                    items:
                      description: BlindSpot is something that the evidence cannot
                        show.
                      properties:
                        message:
                          description: message says what is missing and how to get
                            it.
                          maxLength: 1024
                          type: string
                        reason:
                          description: |-
                            reason is one of EtcdLatencyInvisible, APIGroupsNotLogged,
                            FirstBootMissing, NoAPIServerLog, OnlyAuditLog, WebhooksNotProbed,
                            UnknownRelease, HistoryFull, CheckpointUnusable, WorkloadsInvisible,
                            WorkloadsIncomplete, KindsUnreadable, RolloutsForgotten, InputDamaged,
                            OnlyJudgedListed, LogBeginsLate, CallsNotCounted, OutOfDate and
                            OtherClusters.
                          maxLength: 64
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  callsCounted:
                    description: |-
                      callsCounted is true if there is no log, and the apiservers' counters cover
                      the whole period instead. Only the CLI reads them that way.
                    type: boolean
                  etcdLatencySources:
                    description: |-
                      etcdLatencySources are the sources that can show slow etcd requests:
                      Traces, Metrics, EtcdLog, KineLog, AuditLog. Empty means that latency
                      cannot be seen.
                    items:
                      description: LatencySource is a kind of evidence about etcd.
                      maxLength: 64
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  firstBoot:
                    description: |-
                      firstBoot is true if the cluster's first start is in the evidence. It is
                      never true in a latched gate.
                    type: boolean
                  from:
                    description: from is the time of the earliest log line.
                    format: date-time
                    pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                    type: string
                  holes:
                    description: holes are the stretches in which evidence may be
                      lost.
                    items:
                      description: Hole is a stretch in which evidence may be lost.
                      properties:
                        from:
                          description: from is the time of the last line before the
                            hole.
                          format: date-time
                          pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                          type: string
                        reason:
                          description: |-
                            reason is Rotated (the kubelet had dropped the lines), Restarted (the
                            container's log was gone), PodGone (the pod was replaced or deleted),
                            ClockStepped (the node's clock went back) or Evicted (the operator's
                            history was full).
                          maxLength: 64
                          type: string
                        source:
                          description: source is the pod whose log has the hole.
                          maxLength: 320
                          type: string
                        to:
                          description: to is the time of the first line after it.
                          format: date-time
                          pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                          type: string
                      required:
                      - from
                      - reason
                      - to
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  to:
                    description: |-
                      to is the time of the latest evidence. Only a report made from saved files
                      has it.
                    format: date-time
                    pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                    type: string
                type: object
              criticalPath:
                description: |-
                  criticalPath is what set the end time of the bootstrap. Each segment begins
                  where the one before it ends. A latched gate has none.
                items:
                  description: PathSegment is one stretch of the critical path.
                  properties:
                    cause:
                      description: cause is what was awaited.
                      maxLength: 64
                      type: string
                    component:
                      description: component is that of the workload.
                      maxLength: 320
                      type: string
                    detail:
                      description: detail names the image, Secret, container, webhook
                        or gate behind the cause.
                      maxLength: 512
                      type: string
                    from:
                      description: from is the end of the segment before it.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    inferred:
                      description: |-
                        inferred is true if only the timing shows that what comes next waited for
                        this segment.
                      type: boolean
                    object:
                      description: |-
                        object is the root of this wait, of any kind, as Kind/namespace/name or
                        Kind/name. It is unset if that is the workload itself.
                      maxLength: 620
                      type: string
                    ongoing:
                      description: ongoing is true if it has not ended.
                      type: boolean
                    step:
                      description: step is what the installer was doing, if that is
                        known.
                      maxLength: 128
                      type: string
                    subcause:
                      description: subcause narrows the cause, where the evidence
                        does.
                      maxLength: 64
                      type: string
                    timer:
                      description: timer is the one that ran, if the time went to
                        one.
                      maxLength: 64
                      type: string
                    to:
                      description: to is when it ended, or the time of the status
                        if it is ongoing.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    workload:
                      description: |-
                        workload is the one that waited, as Kind/namespace/name. Time between two
                        workloads has none.
                      maxLength: 340
                      type: string
                  required:
                  - cause
                  - from
                  - to
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              etcd:
                description: |-
                  etcd is etcd's history as the evidence shows it. A latched gate has only
                  the episodes that make EtcdHealthy False now, and only if readyWhen names
                  that condition.
                properties:
                  episodes:
                    description: episodes are the stalls and outages, by start.
                    items:
                      description: |-
                        EtcdEpisode is a stretch in which requests waited 500 ms or more on etcd,
                        or could not use it at all.
                      properties:
                        apiServers:
                          description: apiServers are the apiservers that saw it.
                          items:
                            maxLength: 320
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        approximate:
                          description: |-
                            approximate is true if only metrics timed it. It then happened somewhere
                            between start and end.
                          type: boolean
                        causes:
                          description: |-
                            causes are what those errors said: Unreachable, NoLeader, MemberAdded (no
                            leader or no service, just after a member was added), OutOfSpace, Corrupt,
                            Crashed, TimedOut, Overloaded, LeaderChanged.
                          items:
                            description: EtcdCause is a kind of etcd failure.
                            maxLength: 64
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        delayedLeases:
                          description: |-
                            delayedLeases are the Leases, as namespace/name, whose requests waited.
                            Their holders risked losing leadership.
                          items:
                            maxLength: 320
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        end:
                          description: end is the time of the last evidence.
                          format: date-time
                          pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                          type: string
                        errors:
                          description: errors counts failed connections and errors
                            from etcd.
                          format: int64
                          type: integer
                        installing:
                          description: |-
                            installing are the components that were being installed during it or in
                            the 10 s before. An approximate episode has none, since its time is not
                            known.
                          items:
                            maxLength: 320
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        kind:
                          description: |-
                            kind is Stall (etcd was slow) or Outage (it was unreachable, had no leader
                            or was full). Failed connections do not count while an apiserver shuts
                            down, nor while it starts unless they go on for 7 s.
                          maxLength: 64
                          type: string
                        maxLatencyMillis:
                          description: |-
                            maxLatencyMillis is the longest wait. From Metrics it is the lower edge of
                            a histogram bucket.
                          format: int64
                          type: integer
                        partial:
                          description: |-
                            partial is true for an outage through which the cluster kept working:
                            another apiserver did not see it, or only a minority of --etcd-servers was
                            unreachable. Where that list is not known, a write must have succeeded
                            while the same members were unreachable. It leaves EtcdHealthy True.
                          type: boolean
                        slowRequests:
                          description: |-
                            slowRequests counts the requests that waited. Where several sources saw
                            the episode, it is the highest of their counts.
                          format: int64
                          type: integer
                        sources:
                          description: |-
                            sources are the evidence: Traces, Metrics, EtcdLog, KineLog, AuditLog, and
                            ClientErrors for the apiserver's own complaints.
                          items:
                            description: LatencySource is a kind of evidence about
                              etcd.
                            maxLength: 64
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        start:
                          description: start is when the first request began to wait.
                          format: date-time
                          pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                          type: string
                        unreachableMembers:
                          description: |-
                            unreachableMembers are the etcd addresses that apiservers could not
                            connect to.
                          items:
                            maxLength: 320
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - end
                      - kind
                      - start
                      type: object
                    maxItems: 500
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              firstReadyAt:
                description: firstReadyAt is when the report first became Ready after
                  it was armed.
                format: date-time
                pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                type: string
              lastHandledRequest:
                description: |-
                  lastHandledRequest is the value of the annotation
                  bootreport.dev/requestedAt that this status answers. A value of more than
                  253 bytes is given as its SHA-256 hash.
                maxLength: 253
                type: string
              latchedOn:
                description: |-
                  latchedOn has a short hash for each webhook registration and pod template
                  that was there when the report last latched. A new one arms the report again.
                maxLength: 4608
                type: string
              observedGeneration:
                description: |-
                  observedGeneration is the generation that this status judges, or -1 before
                  the first judgement.
                format: int64
                type: integer
              omitted:
                description: |-
                  omitted says how many entries each list leaves out to keep the object
                  small. What a latched gate does not judge is not counted here.
                properties:
                  apiServers:
                    description: apiServers is the number of entries left out of apiServers.
                    format: int64
                    type: integer
                  components:
                    description: components is the number of entries left out of components.
                    format: int64
                    type: integer
                  criticalPath:
                    description: |-
                      criticalPath is the number of short segments that were merged into their
                      neighbours.
                    format: int64
                    type: integer
                  etcdEpisodes:
                    description: etcdEpisodes is the number of entries left out of
                      etcd.episodes.
                    format: int64
                    type: integer
                  evidence:
                    description: |-
                      evidence is the number of entries left out of the evidence lists of
                      components.
                    format: int64
                    type: integer
                  holes:
                    description: holes is the number of entries left out of coverage.holes.
                    format: int64
                    type: integer
                  stuck:
                    description: stuck is the number of entries left out of stuck.
                    format: int64
                    type: integer
                  webhookDowntime:
                    description: webhookDowntime is the number of entries left out
                      of webhookDowntime.
                    format: int64
                    type: integer
                  webhookGaps:
                    description: webhookGaps is the number of entries left out of
                      webhookGaps.
                    format: int64
                    type: integer
                  webhooks:
                    description: webhooks is the number of entries left out of webhooks.
                    format: int64
                    type: integer
                  workloads:
                    description: workloads is the number of entries left out of workloads.
                    format: int64
                    type: integer
                type: object
              savings:
                description: |-
                  savings say what the fix of each of the path's longest delays would save,
                  the most first. Idle and Apply have no entry, and a path that has not ended
                  has none. A latched gate has none.
                items:
                  description: Saving says what one fix would save.
                  properties:
                    cause:
                      description: cause is that of its segments of the critical path.
                      maxLength: 64
                      type: string
                    object:
                      description: |-
                        object is the object of its segments, or else their workload. It is unset if
                        one fix serves all objects, as for image pulls and Flux's polls.
                      maxLength: 620
                      type: string
                    savingIsUpperBound:
                      description: |-
                        savingIsUpperBound is true if savingSeconds rests on a guess, such as an
                        inferred step, or that a missing object could exist in time.
                      type: boolean
                    savingSeconds:
                      description: |-
                        savingSeconds is how much sooner the bootstrap would have ended without
                        this delay. It allows for what ran beside it, and for the retries that it
                        caused.
                      format: int64
                      type: integer
                    step:
                      description: step is that of its segments, if they are Idle.
                      maxLength: 128
                      type: string
                    timer:
                      description: timer is that of its segments.
                      maxLength: 64
                      type: string
                  required:
                  - cause
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              stallEndedAt:
                description: |-
                  stallEndedAt is when the cause of a timeout ended. The report has another
                  spec.timeout from here to finish its checks.
                format: date-time
                pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                type: string
              steps:
                description: |-
                  steps are the longest things that the installer did, oldest first. Only
                  record and a CI job's log show them, so the operator writes none.
                items:
                  description: Step is a stretch in which the installer did one thing.
                  properties:
                    from:
                      description: from is when it began.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    name:
                      description: |-
                        name is a program with its subcommand, an Ansible task, or a group of a CI
                        job's log.
                      maxLength: 128
                      type: string
                    to:
                      description: to is when it ended.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                  required:
                  - from
                  - name
                  - to
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              stuck:
                description: |-
                  stuck has one entry for each root that installs are stuck on, the one that
                  blocks most first. A latched gate has those of what it judges.
                items:
                  description: |-
                    Stuck is one root, with all that waits for it. An object is written as
                    Kind/namespace/name or Kind/name, and a kind that is not served as
                    CustomResourceDefinition/Kind.group.
                  properties:
                    blocks:
                      description: blocks is all that waits for the root, directly
                        or not, the nearest first.
                      items:
                        maxLength: 640
                        type: string
                      maxItems: 100
                      type: array
                      x-kubernetes-list-type: atomic
                    cause:
                      description: cause is the kind of trouble that the root has.
                      maxLength: 64
                      type: string
                    chain:
                      description: |-
                        chain leads to the root: each object waits for the next, and the last one
                        for the root. In a deadlock the root waits for the first one, or for itself
                        if there is none. A longer chain keeps the part next to the root.
                      items:
                        maxLength: 640
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    deadlock:
                      description: deadlock is true if the chain is a loop.
                      type: boolean
                    detail:
                      description: |-
                        detail says what is wrong with the root. It holds reasons, names and
                        recognised facts, and never a controller's whole message.
                      maxLength: 512
                      type: string
                    moreBlocks:
                      description: moreBlocks is at least how many objects blocks
                        leaves out.
                      format: int64
                      type: integer
                    root:
                      description: root is the deepest object that fails or is absent.
                      maxLength: 640
                      type: string
                    since:
                      description: since is the earliest time at which the evidence
                        shows this trouble.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    subcause:
                      description: subcause narrows the cause, where the evidence
                        does.
                      maxLength: 64
                      type: string
                  required:
                  - cause
                  - root
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              summary:
                description: |-
                  summary counts the history, with whatever the lists omit. In a latched
                  gate it counts only what the gate judges.
                properties:
                  blockedWorkloads:
                    description: blockedWorkloads is the number of them in the state
                      Blocked.
                    format: int64
                    type: integer
                  components:
                    description: components is the number of components.
                    format: int64
                    type: integer
                  componentsAtLeast:
                    description: |-
                      componentsAtLeast is true if the history has dropped installs, so that
                      there may be more components than that.
                    type: boolean
                  etcdEpisodes:
                    description: etcdEpisodes is the number of etcd stalls and outages.
                    format: int64
                    type: integer
                  failedOpenWebhookCalls:
                    description: |-
                      failedOpenWebhookCalls is the part of failedWebhookCalls that was skipped,
                      so that the object was admitted unchecked.
                    format: int64
                    type: integer
                  failedWebhookCalls:
                    description: |-
                      failedWebhookCalls is the number of failed calls to admission webhooks,
                      fail-open and fail-closed.
                    format: int64
                    type: integer
                  openWebhookGaps:
                    description: openWebhookGaps is the number of gaps in the state
                      Open.
                    format: int64
                    type: integer
                  webhookGaps:
                    description: webhookGaps is the number of gaps, open or not.
                    format: int64
                    type: integer
                  workloads:
                    description: workloads is the number of workloads that exist.
                    format: int64
                    type: integer
                  worstEtcdLatencyMillis:
                    description: worstEtcdLatencyMillis is the longest wait on etcd
                      in any episode.
                    format: int64
                    type: integer
                type: object
              webhookDowntime:
                description: |-
                  webhookDowntime are the stretches in which the operator saw that a
                  registered webhook would have failed, called or not, oldest first. A report
                  made from saved logs has none. A latched gate has those of the webhooks
                  that it judges.
                items:
                  description: |-
                    WebhookDowntime is a stretch in which a registered webhook would have
                    failed for one reason, whether or not anything called it.
                  properties:
                    component:
                      description: component is the component that the webhook belongs
                        to.
                      maxLength: 320
                      type: string
                    from:
                      description: from is when the operator first saw it.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    reason:
                      description: |-
                        reason is a NotReady reason of status.webhooks, or NoAnswer while the
                        operator's reviews got no valid answer.
                      maxLength: 64
                      type: string
                    service:
                      description: service is its Service as namespace/name. A webhook
                        with a URL has none.
                      maxLength: 320
                      type: string
                    to:
                      description: to is when the operator saw it end. It is unset
                        while it lasts.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    webhook:
                      description: webhook is the webhook's name, as in status.webhooks.
                      maxLength: 320
                      type: string
                  required:
                  - from
                  - reason
                  - webhook
                  type: object
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              webhookGaps:
                description: |-
                  webhookGaps are the runs of failed calls, by firstFailure. A latched gate
                  has those of the webhooks that it judges.
                items:
                  description: |-
                    WebhookGap is a run of failed calls to one webhook and Service. It ends at
                    proof of recovery, at the webhook's removal, or after five silent minutes.
                    Nothing is logged while nobody calls, so firstFailure to lastFailure is a
                    lower bound.
                  properties:
                    approximate:
                      description: |-
                        approximate is true if only the apiservers' counters show the calls. They
                        failed somewhere between firstFailure and lastFailure.
                      type: boolean
                    causes:
                      description: |-
                        causes count the failures by reason, in the order in which the reasons
                        first occurred.
                      items:
                        description: CauseCount counts the failures that had one reason.
                        properties:
                          count:
                            description: count is the number of failures.
                            format: int64
                            type: integer
                          reason:
                            description: |-
                              reason is one of ServiceNotFound, NoEndpoints, ConnectionRefused,
                              Unreachable, Timeout, DNS, UntrustedCertificate, InvalidCertificate,
                              ClientCertificateRequired, UnroutableService, ConnectionClosed,
                              BadResponse, Canceled, Unavailable, NotRecorded, Other.
                            maxLength: 64
                            type: string
                        required:
                        - count
                        - reason
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    component:
                      description: component is the component that the webhook belongs
                        to.
                      maxLength: 320
                      type: string
                    configuration:
                      description: |-
                        configuration is the object that registers the webhook. It is known in a
                        cluster, and from an audit log.
                      maxLength: 320
                      type: string
                    failedClosed:
                      description: |-
                        failedClosed counts the calls that rejected a request. For Conversion and
                        APIService it counts logged failures, with those of the apiserver's own
                        retries.
                      format: int64
                      type: integer
                    failedOpen:
                      description: |-
                        failedOpen counts the calls that were skipped, so that the object was
                        admitted unchecked.
                      format: int64
                      type: integer
                    failurePolicy:
                      description: failurePolicy is Fail or Ignore, as of the last
                        failure.
                      maxLength: 64
                      type: string
                    firstFailure:
                      description: firstFailure is the time of the first failed call.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    lastFailure:
                      description: lastFailure is the time of the last failed call.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    recoveredAt:
                      description: recoveredAt is the time of the proof. The webhook
                        may have worked earlier.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    recoveryEvidence:
                      description: |-
                        recoveryEvidence is the proof: Denial (it answered a call with a refusal),
                        Metrics (the apiserver counted a success), Handshake (a verified TLS
                        handshake after a probe that failed), Answer (an answered review after a
                        probe that failed), Admitted (an object that it must check got through), Audit
                        (the audit log shows a call that worked) or Available (the APIService said
                        so).
                      maxLength: 64
                      type: string
                    resources:
                      description: |-
                        resources are what the webhook guards, as resource.group. They are known
                        only in a cluster.
                      items:
                        maxLength: 320
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    service:
                      description: |-
                        service is the Service that was called, as namespace/name, where that is
                        known.
                      maxLength: 320
                      type: string
                    state:
                      description: |-
                        state is Open (failing now), Quiet (no recent failure, and nothing shows
                        it either way), Recovered (there is proof) or Removed (no longer
                        registered).
                      maxLength: 64
                      type: string
                    type:
                      description: type is Admission, Conversion or APIService.
                      maxLength: 64
                      type: string
                    webhook:
                      description: |-
                        webhook is the webhook's name. For a conversion webhook it is Kind.group,
                        and for an APIService its name.
                      maxLength: 320
                      type: string
                  required:
                  - firstFailure
                  - lastFailure
                  - state
                  - type
                  - webhook
                  type: object
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              webhooks:
                description: |-
                  webhooks are those registered now, the ones that are not ready first. A
                  report made from saved logs has none. A latched gate has those that it
                  judges.
                items:
                  description: |-
                    Webhook is a registered admission webhook, conversion webhook or
                    APIService, and whether a call to it would work now.
                  properties:
                    configuration:
                      description: |-
                        configuration is the name of the webhook configuration,
                        CustomResourceDefinition or APIService that registers it.
                      maxLength: 320
                      type: string
                    detail:
                      description: detail says why the pods behind a webhook that
                        is not ready are not ready.
                      maxLength: 1024
                      type: string
                    failurePolicy:
                      description: failurePolicy is Fail or Ignore.
                      maxLength: 64
                      type: string
                    kind:
                      description: kind is Mutating, Validating, Conversion or APIService.
                      maxLength: 64
                      type: string
                    name:
                      description: name is the webhook's name. For a conversion webhook
                        it is Kind.group.
                      maxLength: 320
                      type: string
                    reason:
                      description: |-
                        reason is the evidence for the state. Ready: HandshakeVerified,
                        AnswerVerified, CallsSucceeding, Available. NotReady: a gap's cause, or
                        MissingCABundle, InvalidCABundle, ServicePortNotFound, CallsFailing,
                        Unavailable. Unverified: ExternalAddress, ProbeInconclusive, ProbeRejected,
                        ProbesDisabled, ClientCertificateRequired, NoAnswer, NotReviewable,
                        NotForwarded, NotCalled, LastCallFailed, CallsInvisible, Unused. Pending:
                        Probing.
                      maxLength: 64
                      type: string
                    service:
                      description: service is its Service as namespace/name. A webhook
                        with a URL has none.
                      maxLength: 320
                      type: string
                    state:
                      description: |-
                        state is Ready, NotReady, Unverified (there is no proof either way) or
                        Pending (the operator is checking it).
                      maxLength: 64
                      type: string
                  required:
                  - kind
                  - name
                  - reason
                  - state
                  type: object
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              workloads:
                description: |-
                  workloads are the Deployments, StatefulSets, DaemonSets and Jobs: those that
                  are not ready first, then by createdAt. A latched gate has those that it
                  expects, and those that serve its webhooks.
                items:
                  description: Workload is a Deployment, StatefulSet, DaemonSet or
                    Job.
                  properties:
                    cause:
                      description: cause is what it waits for now, or what it waited
                        for when it was removed.
                      maxLength: 64
                      type: string
                    component:
                      description: component is what it was installed with, if that
                        is known.
                      maxLength: 320
                      type: string
                    createdAt:
                      description: createdAt is when it was created.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    detail:
                      description: detail names the image, Secret, container or webhook
                        behind the cause.
                      maxLength: 512
                      type: string
                    name:
                      description: name is Kind/namespace/name.
                      maxLength: 340
                      type: string
                    phases:
                      description: |-
                        phases are what it waited for until it was first ready, and in its latest
                        rollout.
                      items:
                        description: WorkloadPhase is a stretch in which a workload
                          waited for one thing.
                        properties:
                          cause:
                            description: cause is what it waited for.
                            maxLength: 64
                            type: string
                          from:
                            description: from is when it began.
                            format: date-time
                            pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                            type: string
                          to:
                            description: to is when it ended. It is unset while it
                              lasts.
                            format: date-time
                            pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                            type: string
                        required:
                        - cause
                        - from
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    readyAt:
                      description: |-
                        readyAt is when it was first rolled out, or when a Job was complete. It is
                        also unset if that was too long ago for the evidence to show.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$
                      type: string
                    savingIsUpperBound:
                      description: |-
                        savingIsUpperBound is true if savingSeconds rests on a guess, such as an
                        inferred step.
                      type: boolean
                    savingSeconds:
                      description: |-
                        savingSeconds is how much sooner the bootstrap would have ended, had this
                        workload taken no time. It allows for what ran beside it.
                      format: int64
                      type: integer
                    state:
                      description: |-
                        state is Ready, Progressing, Blocked (something fails), Removed, or Started
                        (Events or a kubelet's log show that its pods ran, but not whether they were
                        ready).
                      maxLength: 64
                      type: string
                    subcause:
                      description: subcause narrows the cause, where the evidence
                        does.
                      maxLength: 64
                      type: string
                  required:
                  - createdAt
                  - name
                  - state
                  type: object
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
