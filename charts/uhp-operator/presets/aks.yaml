# Azure Kubernetes Service. See docs/clusters/aks.md.
networkPolicy:
  allowDns: false
ingress:
  className: webapprouting.kubernetes.azure.com
# Its webhook then gives the operator the workload identity that serviceAccount.annotations names.
podLabels:
  azure.workload.identity/use: "true"
