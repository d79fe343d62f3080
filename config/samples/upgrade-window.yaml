# The history of one maintenance window, with a team's own operator under the name that the team uses.
apiVersion: bootreport.dev/v1alpha1
kind: ClusterBootstrapReport
metadata:
  name: march-upgrade
spec:
  since: "2026-03-14T22:00:00Z"
  until: "2026-03-15T01:00:00Z"
  components:
    rules:
      - name: checkout
        apiGroups: ["*.shop.example.com"]
        services: [shop/cart-*, payments/*]
