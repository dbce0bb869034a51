# kubectl apply -k docker. docs/reference/deployment.md lists the Secrets that must exist first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: plainview
resources:
  - kubernetes/gateway.yaml
  - kubernetes/store.yaml
  - kubernetes/browser.yaml
  - kubernetes/network-policy.yaml
configMapGenerator:
  - name: policy
    files: [policy.toml]
