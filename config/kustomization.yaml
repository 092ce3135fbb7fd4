# An install without Helm: the operator in uhp-system, serving the namespace team-a.
#
# 1. Copy this folder, and replace registry.example.com in generated/ with your registry.
# 2. Set the providers in generated/config.yaml, and name each one's Secret in the Role of
#    generated/operator.yaml. List the tenants in the ConfigMap of generated/tenants.yaml, and repeat
#    that file's other objects for each.
# 3. kubectl create namespace team-a && kubectl apply --server-side -k .
# 4. kubectl -n uhp-system create secret generic anthropic --from-literal=key="$ANTHROPIC_API_KEY"
#    kubectl -n uhp-system create secret generic openai --from-literal=key="$OPENAI_API_KEY"
# 5. kubectl -n team-a apply -f samples/default-harness.yaml
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - generated/crds.yaml
  - generated/operator.yaml
  - generated/tenants.yaml
# The name gets a hash of the content, so a changed configuration restarts the operator.
configMapGenerator:
  - name: uhp-operator
    namespace: uhp-system
    files: [generated/config.yaml]
