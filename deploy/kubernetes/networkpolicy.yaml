# The operator connects Dask without TLS, and whoever reaches a scheduler or worker can run code
# with its credentials. So only promotree's own pods may, and the operator may ask for its status.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: promotree
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: promotree
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: promotree
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
