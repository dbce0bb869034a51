apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-by-default}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: browser}
spec:
  podSelector:
    matchLabels: {app: browser}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: gateway}
      ports: [{port: 8080}, {port: 8082}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gateway}
spec:
  podSelector:
    matchLabels: {app: gateway}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: browser}
      ports: [{port: 8080}, {port: 8082}]
    # Your orchestrator and your metrics collector.
    - from:
        - namespaceSelector:
            matchLabels: {plainview-admin: "true"}
      ports: [{port: 8081}, {port: 8082}]
  # Where the gateway may go is for its policy to say.
  egress: [{}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: store}
spec:
  podSelector:
    matchLabels: {app: store}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: gateway}
      ports: [{port: 6379}]
