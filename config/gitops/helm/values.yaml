# The report's spec, as "kubectl explain clusterbootstrapreport.spec" describes it. The chart sets revision.
spec:
  # With latch on, a gate that expects nothing is refused instead of opening on an empty cluster.
  latch: true
  # Shorter than Helm's default --timeout of 5m.
  timeout: 4m
  components:
    expected: []
  webhooks:
    expected: []
